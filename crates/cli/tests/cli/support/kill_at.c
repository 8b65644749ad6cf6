// Preloaded, this kills the process just before its KILL_AT-th change to a name in the file system.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int changes;

#define COUNTED(name, parameters, arguments)                                          \
    int name parameters {                                                             \
        if (atomic_fetch_add(&changes, 1) == atoi(getenv("KILL_AT"))) raise(SIGKILL); \
        return ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments;                 \
    }

COUNTED(rename, (const char *from, const char *to), (from, to))
COUNTED(unlink, (const char *path), (path))
COUNTED(rmdir, (const char *path), (path))
COUNTED(mkdir, (const char *path, unsigned mode), (path, mode))
