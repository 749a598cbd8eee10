//! Sharing work among threads.

use std::sync::{Mutex, MutexGuard};
use std::thread;

use anyhow::Result;

/// More threads than this only wait for the disk, and each has buffers.
const MOST: usize = 8;

pub fn available() -> usize {
    thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no worker panics")
}

/// Does `tasks`, starting them in order, on at most `threads` threads, this one among them. Each
/// thread has a `State` of its own. No task starts after one has failed.
pub fn share<Task, State: Default>(
    threads: usize,
    tasks: impl Iterator<Item = Task> + Send,
    work: impl Fn(&mut State, Task) -> Result<()> + Sync,
) -> Result<()> {
    let queue = Mutex::new(Ok(tasks));
    let next = || lock(&queue).as_mut().ok()?.next();
    let worker = || {
        let mut state = State::default();
        while let Some(task) = next() {
            if let Err(error) = work(&mut state, task) {
                let mut queue = lock(&queue);
                if queue.is_ok() {
                    *queue = Err(error);
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // Under a limit on processes, fewer threads do the same work.
            let _ = thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    queue.into_inner().expect("no worker panics").map(drop)
}
