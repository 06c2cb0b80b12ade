/* Usage: templates ROUNDS
 * A large C++ program from a small source: INSTANCES copies of code that is mostly the standard
 * library inlined. Compiled once per UNIT; unit 0 has main. */
#include <algorithm>
#include <cstdlib>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <utility>
#include <vector>

#ifndef UNIT
#define UNIT 0
#define INSTANCES 1
#endif

inline std::vector<size_t (*)()> jobs;

template <int N> struct Record {
    std::string name;
    unsigned weight;

    bool operator<(const Record &other) const
    {
        return std::tie(weight, name) < std::tie(other.weight, other.name);
    }
};

template <int N> size_t job()
{
    std::vector<Record<N>> records;
    for (unsigned i = 0; i < 2000 / INSTANCES; i++) {
        std::ostringstream name;
        name << "record-" << i * 2654435761U % 1000;
        records.push_back({name.str(), i * (N + 7) % 97});
    }
    std::stable_sort(records.begin(), records.end());

    static const std::regex odd("[a-z]+-[0-9]*[13579]");
    std::map<Record<N>, int> counts;
    std::unordered_map<std::string, std::vector<Record<N>>> groups;
    for (const auto &record : records) {
        counts[record] += std::regex_match(record.name, odd);
        groups[record.name].push_back(record);
    }
    return counts.size() + groups.size();
}

template <int... N> static bool enrol(std::integer_sequence<int, N...>)
{
    (jobs.push_back(job<UNIT * INSTANCES + N>), ...);
    return true;
}

static const bool enrolled = enrol(std::make_integer_sequence<int, INSTANCES>());

#if UNIT == 0
int main(int argc, char **argv)
{
    size_t sum = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        for (auto each : jobs)
            sum += each();
    }
    return !(enrolled && sum);
}
#endif
