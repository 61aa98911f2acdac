//! The static library and its header, and firmware for the Cortex-M4 board that has only C besides.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use dlport_std::host::Call;
use dlport_std::loan::{Quantisation, Status};
use dlport_std::{DType, ErrorKind, Tensor};
use dlport_tests::tools;
use xshell::{Shell, cmd};

use super::peer::{Peer, reply};
use crate::boards::{self, Board, Firmware};

pub const PACKAGE: &str = "c-borrower";
pub const BOARD: Board = Board::CortexM4;

fn shell() -> Result<Shell> {
    let sh = boards::shell()?;
    sh.change_dir(format!("programs/{PACKAGE}"));
    Ok(sh)
}

pub fn check_header() -> Result<()> {
    tools::apt(&["cbindgen"])?;
    let sh = shell()?;
    let generate = cmd!(sh, "cbindgen --quiet --config cbindgen.toml src/lib.rs");
    let header = "include/dlport_borrower.h";
    ensure!(
        generate.read()? == sh.read_file(header)?.trim_end(),
        "it is out of date: in {}, run `{generate} > {header}`",
        sh.current_dir().display()
    );
    Ok(())
}

/// Compiles C sources as C99 with these further flags, and links them with a build of the library.
fn link(name: &str, sources: &[&str], flags: &[&str], profile: &str) -> Result<Firmware> {
    tools::apt(&["lld-19"])?;
    let (sh, target) = (shell()?, BOARD.target());
    let build = boards::cargo(&sh, "build", target)?;
    // Without LTO the archive has objects that an older linker cannot read.
    let build = build.args(["--config", "profile.dev.lto=true"]);
    let library = boards::artifact(build.args(["--profile", profile, "-p", PACKAGE]))?;
    let (dlpack, elf) = (
        tools::dlpack_include()?,
        tools::scratch("loans")?.join(name),
    );
    tools::quietly(cmd!(
        sh,
        "clang-19 --target={target} -mcpu=cortex-m4 -std=c99 -pedantic -Wall -Wextra -Werror -O2
            -ffreestanding {flags...} -Iinclude -Iexample -isystem {dlpack} example/board.c example/serial.c {sources...}
            {library} -nostdlib --ld-path=ld.lld-19 -Wl,--gc-sections -Wl,-T,example/board.ld -o {elf}"
    ))?;
    let symbols = cmd!(sh, "llvm-nm-19 --demangle {elf}").read()?;
    let panics = Vec::from_iter(symbols.lines().filter(|symbol| symbol.contains("panic")));
    ensure!(
        profile == "dev" || panics.is_empty(),
        "the library can panic: {panics:?}"
    );
    Ok(Firmware { board: BOARD, elf })
}

/// Boots the board with its RAM in the peer's file.
fn start(firmware: &Firmware) -> Result<Peer> {
    let ram = "memory-backend-file,id=ram,size=16M,mem-path=memory,share=on";
    let options = [
        "-serial",
        "stdio",
        "-object",
        ram,
        "-M",
        "memory-backend=ram",
    ];
    Peer::start(firmware.emulator(&options)?)
}

/// The convolving example, with short enums as arm-none-eabi GCC has them.
pub fn start_example() -> Result<Peer> {
    let sources = ["example/main.c", "example/convolve.c"];
    start(&link("example", &sources, &["-fshort-enums"], "release")?)
}

/// What the example does not reach. `checks.c` answers a failed check with its line, negated.
///
/// The `dev` profile checks what `unsafe` code assumes, and stops answering if that is false.
pub fn check_edges(profile: &str) -> Result<()> {
    let peer = start(&link("checks", &["checks.c"], &[], profile)?)?;
    let expect = |call: Call, status: Status| {
        let found = reply(peer.host.submit(call)?)?.status();
        ensure!(found == status, "{found}, not {status}");
        Ok(())
    };
    let inline = Tensor::from_vec(vec![1_i32, -2, 3], &[3])?;
    let quantisation = Some(Quantisation::new(0.25, -9));
    let unasked = Call::new(b"inline").inline(&inline, quantisation);
    expect(unasked, ErrorKind::InlineTensor.into())?;
    expect(Call::new(b"accept inline tensors"), Status::OK)?;
    let answer = reply(
        peer.host
            .submit(Call::new(b"inline").inline(&inline, quantisation))?,
    )?;
    ensure!(
        answer.status() == Status::new(0, 1 << 40) && answer.note() == b"inl",
        "{answer:?}"
    );

    let input = peer.region.zeros(DType::U8, &[1])?;
    let output = peer.region.zeros(DType::U8, &[1])?;
    let many = |count| (0..count).fold(Call::new(b"hold"), |call, _| call.read(&input, None));
    let mut held = vec![
        peer.host.submit(many(7).write(output, None))?,
        peer.host.submit(many(6))?,
    ];
    // Two of these three find a place, and must give it up again.
    expect(many(3), ErrorKind::TableFull { capacity: 16 }.into())?;
    held.push(peer.host.submit(many(2))?);
    expect(Call::new(b"count"), Status::new(0, 16))?;
    for ticket in &mut held {
        let early = ticket.wait(Duration::ZERO)?;
        ensure!(early.is_none(), "a reply came before the deleters ran");
    }
    expect(Call::new(b"release"), Status::OK)?;
    for ticket in held {
        let status = reply(ticket)?.status();
        ensure!(status.is_ok(), "{status}");
    }
    expect(Call::new(b"break the cache"), Status::OK)?;
    expect(many(1), ErrorKind::CacheFailed { code: 77 }.into())?;
    expect(Call::new(b"unmap"), Status::OK).context("removing the region")?;
    expect(many(1), ErrorKind::UnknownRegion { id: 0 }.into())
}
