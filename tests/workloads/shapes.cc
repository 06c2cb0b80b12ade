/* The shapes that C++ gives to code: virtual calls, templates, overloads, containers, exceptions
 * and threads. The accounting file names each function as the demangler does. */
#include "tests/workloads/timing.h"

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace shapes
{

struct Shape {
    virtual ~Shape() = default;
    virtual void draw(double seconds) const = 0;
};

struct Circle : Shape {
    PROFILED void draw(double seconds) const override
    {
        SPIN(seconds);
    }
};

struct Square : Shape {
    PROFILED void draw(double seconds) const override
    {
        SPIN(seconds);
    }
};

template <typename Key, int Size> struct Grid {
    static PROFILED void sort(double seconds)
    {
        std::vector<Key> cells(Size);
        unsigned state = 1;
        FOR_CPU_SECONDS(seconds) {
            std::generate(cells.begin(), cells.end(), [&] { return state = state * 69069 + 1; });
            std::sort(cells.begin(), cells.end());
        }
    }
};

PROFILED void scale(int, double seconds)
{
    SPIN(seconds);
}

PROFILED void scale(const char *, double seconds)
{
    SPIN(seconds);
}

PROFILED void index_names(double seconds)
{
    FOR_CPU_SECONDS(seconds) {
        std::map<std::string, int> index;
        for (int i = 0; i < 500; i++)
            index["a name too long to be stored in place " + std::to_string(i)] = i;
    }
}

PROFILED void throw_from(int depth)
{
    auto cleanup = std::make_unique<int>(depth);
    if (depth > 0)
        throw_from(depth - 1);
    else if (depth == 0)
        throw std::out_of_range("the bottom");
}

PROFILED void catch_all(double seconds)
{
    FOR_CPU_SECONDS(seconds) {
        try {
            throw_from(8);
        } catch (const std::out_of_range &) {
            KEEP_FRAME();
        }
    }
}

PROFILED void in_thread(double seconds)
{
    SPIN(seconds);
}

} // namespace shapes

namespace
{

using namespace shapes;

template <typename Call> void accounted(const Run *run, const char *name, Call call)
{
    Times times{};
    TIMED(times, call());
    account(run, name, times);
}

void virtual_phase(const Run *run)
{
    std::unique_ptr<Shape> circle = std::make_unique<Circle>(), square = std::make_unique<Square>();
    accounted(run, "shapes::Circle::draw(double) const", [&] { circle->draw(run->seconds / 3); });
    accounted(run, "shapes::Square::draw(double) const",
              [&] { square->draw(run->seconds * 2 / 3); });
}

void template_phase(const Run *run)
{
    accounted(run, "shapes::Grid<unsigned int, 2000>::sort(double)",
              [&] { Grid<unsigned, 2000>::sort(run->seconds / 3); });
    accounted(run, "shapes::Grid<double, 1000>::sort(double)",
              [&] { Grid<double, 1000>::sort(run->seconds * 2 / 3); });
}

void overload_phase(const Run *run)
{
    accounted(run, "shapes::scale(int, double)", [&] { scale(2, run->seconds / 3); });
    accounted(run, "shapes::scale(char const*, double)", [&] { scale("2", run->seconds * 2 / 3); });
}

void container_phase(const Run *run)
{
    accounted(run, "shapes::index_names(double)", [&] { index_names(run->seconds); });
}

void exception_phase(const Run *run)
{
    accounted(run, "shapes::catch_all(double)", [&] { catch_all(run->seconds); });
}

void thread_phase(const Run *run)
{
    std::thread([&] {
        accounted(run, "shapes::in_thread(double)", [&] { in_thread(run->seconds); });
    }).join();
}

const Phase phases[] = {
    {"virtual", virtual_phase, "two overriders of one method"},
    {"template", template_phase, "two instances of one template, which call std::sort"},
    {"overload", overload_phase, "two functions of one name"},
    {"container", container_phase, "strings in a map"},
    {"exception", exception_phase, "exceptions thrown through destructors"},
    {"thread", thread_phase, "a std::thread"},
    {},
};

} // namespace

int main(int argc, char **argv)
{
    Workload workload{"shapes", phases, true};
    return workload_main(&workload, argc, argv);
}
