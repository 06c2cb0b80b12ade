#include "collect/tracefs.h"

#include "collect/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_mounted(const char *path)
{
    int top = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top >= 0 && faccessat(top, "available_events", R_OK, AT_EACCESS) != 0) {
        close(top);
        return -1;
    }
    return top;
}

/* glibc has wrappers for these calls only since 2.36. */
static int mount_detached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int top = -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        top = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return top;
}

int tracefs_open(GError **error)
{
    int top = open_mounted("/sys/kernel/tracing");
    if (top < 0)
        top = mount_detached();
    if (top < 0)
        g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED, "%s",
                    errno == ENODEV ? "this kernel was built without tracefs"
                                    : "no permission to read tracefs; run as root, or have "
                                      "/sys/kernel/tracing mounted readable for this user");
    return top;
}

char *tracefs_read(int tracefs, const char *path)
{
    return system_read("/proc/self/fd/%d/%s", tracefs, path);
}

bool tracefs_event_id(int tracefs, const char *group, const char *name, uint64_t *id)
{
    g_autofree char *path = g_strdup_printf("events/%s/%s/id", group, name);
    g_autofree char *text = tracefs_read(tracefs, path);
    if (text)
        *id = g_ascii_strtoull(text, NULL, 10);
    return text != NULL;
}
