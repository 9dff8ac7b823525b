//! The system calls that Linux lets a worker make. With these it can use its socket and its own memory, and cannot
//! open a file or a connection, start a process, signal one, or lift its limits.

use std::io;
use std::mem::offset_of;

use libc::{c_long, seccomp_data, sock_filter};

const ALLOWED: &[c_long] = &[
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_brk,
    #[cfg(target_pointer_width = "64")]
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_futex,
    libc::SYS_restart_syscall,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    libc::SYS_getrandom,
    libc::SYS_exit,
    libc::SYS_exit_group,
];

/// The kernel's `AUDIT_ARCH_*` for each architecture. The numbers of system calls mean something only beside it.
const ARCHITECTURES: [(&str, u32); 3] = [
    ("x86_64", 0xc000_003e),
    ("aarch64", 0xc000_00b7),
    ("riscv64", 0xc000_00f3),
];

/// A BPF program under which any other system call fails with `EPERM`.
pub(super) fn filter() -> io::Result<Vec<sock_filter>> {
    let mut filter = vec![
        load(offset_of!(seccomp_data, arch)),
        skip_one_if(architecture()?),
        decide(libc::SECCOMP_RET_KILL_PROCESS),
        load(offset_of!(seccomp_data, nr)),
    ];
    for call in ALLOWED {
        filter.push(skip_one_unless(*call as u32));
        filter.push(decide(libc::SECCOMP_RET_ALLOW));
    }
    filter.push(decide(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32));
    Ok(filter)
}

pub(super) fn architecture() -> io::Result<u32> {
    let own = std::env::consts::ARCH;
    match ARCHITECTURES.iter().find(|(name, _)| *name == own) {
        Some((_, number)) => Ok(*number),
        None => Err(io::Error::other(format!(
            "toolwire has no seccomp filter for {own}"
        ))),
    }
}

fn load(offset: usize) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

fn skip_one_if(value: u32) -> sock_filter {
    sock_filter {
        jt: 1,
        ..instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value)
    }
}

fn skip_one_unless(value: u32) -> sock_filter {
    sock_filter {
        jf: 1,
        ..instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value)
    }
}

fn decide(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action)
}

fn instruction(code: u32, operand: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    }
}
