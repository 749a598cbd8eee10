//! The signals that we catch, pass on and die by.

use std::io::{PipeReader, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::sync::{LazyLock, Once, OnceLock};

use libc::{SIG_DFL, SIG_IGN, SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ};
use libc::{c_int, c_void, sighandler_t, siginfo_t};

static LATEST: AtomicI32 = AtomicI32::new(0);
static COUNT: AtomicUsize = AtomicUsize::new(0);
static FROM_TERMINAL: AtomicBool = AtomicBool::new(false);
static ALARM: OnceLock<(PipeReader, PipeWriter)> = OnceLock::new();
static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Runs before `main`, since Rust's runtime then ignores SIGPIPE and forgets how it was.
#[used]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        PIPE_WAS_IGNORED.store(is_ignored(SIGPIPE), SeqCst);
    }
    note
};

/// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT reach every running job and set
/// [`interrupted`], and do not end us. One that our parent had ignored stays ignored.
pub fn catch_interrupts() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let Ok(pipe) = std::io::pipe() else { return };
        ALARM.get_or_init(|| pipe);
        // SIGXFSZ is caught so that a file size limit is an error in our writes, not our death.
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ] {
            if !is_ignored(signal) {
                set_action(signal, on_signal as *const () as sighandler_t);
            }
        }
    });
}

/// The latest signal that asked us to stop.
pub fn interrupted() -> Option<i32> {
    Some(LATEST.load(SeqCst)).filter(|&signal| signal != 0)
}

pub(super) fn count() -> usize {
    COUNT.load(SeqCst)
}

pub(super) fn came_from_terminal() -> bool {
    FROM_TERMINAL.load(SeqCst)
}

/// Readable from the first interrupt on.
pub(super) fn alarm() -> Option<&'static PipeReader> {
    ALARM.get().map(|(alarm, _)| alarm)
}

extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
    if signal == SIGXFSZ {
        return;
    }
    // SAFETY: with SA_SIGINFO the kernel passes a valid `info`.
    let by_kernel = unsafe { (*info).si_pid() == 0 && (*info).si_code > 0 };
    FROM_TERMINAL.store(by_kernel && matches!(signal, SIGINT | SIGQUIT), SeqCst);
    LATEST.store(signal, SeqCst);
    if COUNT.fetch_add(1, SeqCst) == 0
        && let Some((_, bell)) = ALARM.get()
    {
        let _ = (&*bell).write(&[0]);
    }
}

/// Hands on the two dispositions that we cannot keep ourselves. The others are inherited.
pub(super) fn pass_on_ignored(command: &mut Command) {
    // While SIGCHLD is ignored, the kernel throws away a child's exit status.
    static CHILD_WAS_IGNORED: LazyLock<bool> = LazyLock::new(|| {
        let ignored = is_ignored(SIGCHLD);
        if ignored {
            set_action(SIGCHLD, SIG_DFL);
        }
        ignored
    });
    for (signal, ignored) in [
        (SIGCHLD, *CHILD_WAS_IGNORED),
        (SIGPIPE, PIPE_WAS_IGNORED.load(SeqCst)),
    ] {
        let ignore = move || {
            set_action(signal, SIG_IGN);
            Ok(())
        };
        if ignored {
            // SAFETY: the hook calls only `sigaction`, which is safe after a fork.
            unsafe { command.pre_exec(ignore) };
        }
    }
}

/// Ends this process by `signal`. It leaves no core, which would replace the linker's.
pub fn die_by(signal: i32) -> ! {
    super::kernel::forbid_core();
    set_action(signal, SIG_DFL);
    // SAFETY: the set is initialised before it is used.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        libc::raise(signal);
    }
    // A container's first process survives its own signals.
    std::process::exit(128 + signal)
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == SIG_IGN
    }
}

fn set_action(signal: c_int, handler: sighandler_t) {
    // SAFETY: `handler` is a disposition or `on_signal`, which does only what a handler may.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}
