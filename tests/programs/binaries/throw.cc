/* Spends its time in destructors that run while an exception passes, and then in throwing. */
#include <ctime>

#define CALLED __attribute__((noinline))

namespace app
{
volatile unsigned sink;

struct Guard {
    unsigned work;
    CALLED ~Guard()
    {
        for (unsigned i = 0; i < work; i++)
            sink += i;
    }
};

template <class Error> CALLED void fail(Error error)
{
    if (error)
        throw error;
}

CALLED void guarded(unsigned work)
{
    Guard guard{work};
    fail(1);
}

CALLED void attempt(unsigned work, double until)
{
    while (static_cast<double>(std::clock()) < until * CLOCKS_PER_SEC) {
        for (int i = 0; i < 20; i++) {
            try {
                guarded(work);
            } catch (int error) {
                sink += error;
            }
        }
    }
}
} // namespace app

int main()
{
    app::attempt(100000, 0.15);
    app::attempt(0, 0.3);
    app::sink++;
}
