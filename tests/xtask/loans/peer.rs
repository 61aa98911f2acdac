//! A host and an emulated borrower: a file is their shared RAM, and pipes are their serial link.

use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs::File, num::NonZeroU64, thread, time::Duration, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use dlport_std::host::{Host, Region, Reply, Ticket};
use dlport_std::loan::{Coherent, frame};
use xshell::{Shell, TempDir};

/// The firmware counts its boots in the first page, and the rest is region 0.
const MEMORY_LEN: usize = 16 << 20;
const REGION_START: usize = 4096;
pub const REGION_LEN: usize = MEMORY_LEN - REGION_START;
pub const LINK: u32 = 1;
pub const MESSAGE_LEN: usize = 496;
/// How long a board may be silent before it counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// An emulator with piped standard streams, which is killed when this is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn spawn(emulator: &mut Command) -> Result<Self> {
        let emulator = emulator.stdin(Stdio::piped()).stdout(Stdio::piped());
        Ok(Self(emulator.spawn().context("cannot start the emulator")?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The bytes that carry a message over a serial link.
pub fn framed(message: &[u8]) -> Vec<u8> {
    let mut line = vec![0; frame::max_encoded_len(message.len())];
    (frame::encode(message, &mut line).expect("it has room")).to_vec()
}

type Line = Arc<Mutex<Option<ChildStdin>>>;

pub struct Peer {
    pub host: Host,
    pub region: Region,
    running: Option<Running>,
    emulator: Command,
    line: Line,
    _folder: TempDir,
}

impl Peer {
    /// Runs `emulator` in a new folder that holds the file `memory`, and connects to it.
    pub fn start(mut emulator: Command) -> Result<Self> {
        let folder = Shell::new()?.create_temp_dir()?;
        let memory = File::create_new(folder.path().join("memory"))?;
        memory.set_len(MEMORY_LEN as u64)?;
        emulator.current_dir(folder.path());

        let line = Line::default();
        let sender = line.clone();
        let host = Host::new(LINK, NonZeroU64::MIN, move |message| {
            // A board that is off loses the message.
            if let Some(stdin) = &mut *sender.lock().expect("no sender panics") {
                _ = stdin.write_all(&framed(message));
            }
        });
        let running = boot(&mut emulator, &host, &line)?;
        // SAFETY: only this host and its firmware know the file. They agree on the region and keep
        // to the loans, epochs rise, and QEMU has no caches.
        let region = unsafe { host.map(0, &memory, REGION_START as u64, REGION_LEN, Coherent) }?;
        Ok(Self {
            host,
            region,
            running: Some(running),
            emulator,
            line,
            _folder: folder,
        })
    }

    /// Cuts the board's power and boots it again. The host learns of it only from the new borrower.
    pub fn restart(&mut self) -> Result<()> {
        self.running = None;
        self.running = Some(boot(&mut self.emulator, &self.host, &self.line)?);
        Ok(())
    }
}

/// Starts the board and a thread that listens to it, and waits until it has answered.
fn boot(emulator: &mut Command, host: &Host, line: &Line) -> Result<Running> {
    let (earlier, started) = (host.peer_epoch(), Instant::now());
    let mut running = Running::spawn(emulator)?;
    *line.lock().expect("no sender panics") = running.0.stdin.take();
    let stdout = BufReader::new(running.0.stdout.take().context("no pipe")?);
    let receiver = host.clone();
    thread::spawn(move || {
        let mut decoder = frame::Decoder::<MESSAGE_LEN>::new();
        for byte in stdout.bytes().map_while(Result::ok) {
            if let Ok(Some(message)) = decoder.push(byte)
                && let Err(error) = receiver.receive(message)
            {
                eprintln!("the host {error}");
            }
        }
    });
    while host.peer_epoch() == earlier {
        if let Some(status) = running.0.try_wait()? {
            bail!("the emulator ended with {status}");
        }
        ensure!(started.elapsed() < PATIENCE, "the board did not boot");
        thread::sleep(Duration::from_millis(5));
    }
    host.wait_connected(PATIENCE)?;
    Ok(running)
}

/// The reply, from a link that loses nothing.
pub fn reply(mut ticket: Ticket) -> Result<Reply> {
    ticket.wait(PATIENCE)?.context("the board did not answer")
}
