/* Runs a command that the kernel kills for reading a process's memory, tracing one or making a memory file. These are
 * among the calls that systemd's SystemCallFilter=~@ipc @debug forbids. With "--mild" first, it may
 * make memory files, as in a container. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KILL_FOR(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (call), 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

int main(int count, char** arguments) {
    const int mild = count > 1 && strcmp(arguments[1], "--mild") == 0;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_FOR(SYS_process_vm_readv),
        KILL_FOR(SYS_process_vm_writev),
        KILL_FOR(mild ? SYS_ptrace : SYS_memfd_create),
        KILL_FOR(SYS_ptrace),
        KILL_FOR(SYS_perf_event_open),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog whole = {sizeof filter / sizeof *filter, filter};
    if (count > 1 + mild && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole) == 0) {
        execvp(arguments[1 + mild], arguments + 1 + mild);
    }
    return 125;
}
