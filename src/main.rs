//! The `linkrepro` command.

// The unwinder is built in, since loading libgcc_s would delay every wrapped link.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() {
    linkrepro::cli::main()
}
