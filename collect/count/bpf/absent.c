/* Takes the place of this folder in a build without libbpf or clang. */
#include "collect/count/sums.h"

Sums *sums_new(G_GNUC_UNUSED const GPtrArray *events, G_GNUC_UNUSED pid_t pid, GError **error)
{
    g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED,
                "this rec was built without BPF; install clang and libbpf-dev 1.0 or later, and "
                "run make again");
    return NULL;
}

/* There is never a Sums to call the rest with. */
void sums_free(G_GNUC_UNUSED Sums *sums)
{
}

bool sums_read(G_GNUC_UNUSED Sums *sums, G_GNUC_UNUSED Reading *totals,
               G_GNUC_UNUSED GError **error)
{
    g_assert_not_reached();
}

guint sums_unnoticed(G_GNUC_UNUSED const Sums *sums)
{
    return 0;
}

void sums_each_thread(G_GNUC_UNUSED Sums *sums, G_GNUC_UNUSED SumsVisitor *visit,
                      G_GNUC_UNUSED void *data)
{
}
