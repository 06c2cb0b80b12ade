/* A little of everything that has a name in an ELF file, for the fuzzer to damage. */

int elsewhere(int value);

namespace space
{
struct Box {
    int value;
    int get() const
    {
        return elsewhere(value) + 1;
    }
};

static int twice(int value)
{
    return Box{value}.get() * 2;
}
} // namespace space

extern "C" int entry(int value)
{
    auto add = [&](int more) { return space::twice(value + more); };
    return add(1) + add(2);
}
