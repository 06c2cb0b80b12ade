/* Throws through a function on every other call, and exits with 0 if it caught them all. */
#include <stdexcept>

volatile long watched;

namespace shop
{
__attribute__((noinline)) void buy(int item)
{
    watched = 1;
    if (item % 2)
        throw std::runtime_error("sold out");
}
} // namespace shop

int main(int argc, char **)
{
    int caught = 0;
    for (int item = 0; item < 20 * argc; item++) {
        try {
            shop::buy(item);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    return caught != 10;
}
