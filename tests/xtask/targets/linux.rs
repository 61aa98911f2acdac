//! Builds the Linux module with Kbuild, and loads it into Debian's cloud kernel under QEMU.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use dlport::{Error, ErrorKind};
use dlport_tests::tools;
use xshell::{Shell, cmd};

use crate::boards::{self, KERNEL};

const HEADERS: &str = "linux-headers-cloud-amd64";

pub fn check() -> Result<()> {
    let packages = [HEADERS, "busybox-static", "cpio", "make", "qemu-system-x86"];
    tools::apt(&packages)?;
    let sh = boards::shell()?;
    let folder = tools::scratch("linux-module")?;
    let (release, image) = kernel(&sh)?;
    build_module(&sh, &release, &folder)?;

    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args(["-nodefaults", "-nic", "none", "-display", "none"]);
    qemu.args(["-m", "256M", "-serial", "stdio", "-no-reboot"]);
    qemu.args(["-append", "console=ttyS0 panic=-1 oops=panic"]);
    qemu.arg("-kernel").arg(image);
    qemu.arg("-initrd").arg(initramfs(&sh, &folder)?);
    let console = String::from_utf8_lossy(&boards::run_to_end(&qemu)?).into_owned();

    let logged: Vec<_> = (console.lines())
        .filter_map(|line| Some(line.split_once("] dlport: ")?.1.trim_end()))
        .collect();
    let refusal = Error::from(ErrorKind::NegativeExtent {
        axis: 1,
        extent: -3,
    });
    let expected = [
        "good tensor: status 0, sums 6 1500",
        &format!("bad tensor: status {}", refusal.code()),
        "unloaded",
    ];
    ensure!(logged == expected, "expected {expected:?} in:\n{console}");
    Ok(())
}

/// The release of the installed headers, and the image that matches them.
///
/// The image is unpacked into the cache: installing it would build an initrd and touch `/boot`.
fn kernel(sh: &Shell) -> Result<(String, PathBuf)> {
    let format = "${Version} ${Depends}";
    let installed = cmd!(sh, "dpkg-query -W -f {format} {HEADERS}").read()?;
    let (version, release) = (installed.split_once(" linux-headers-"))
        .and_then(|(version, rest)| Some((version, rest.split(' ').next()?)))
        .with_context(|| format!("{HEADERS} names no release: {installed}"))?;
    let package = format!("linux-image-{release}={version}");
    let image = format!("./boot/vmlinuz-{release}");
    let folder = tools::cached("linux-image", &[&package], |folder| {
        let _inside = sh.push_dir(sh.create_dir(folder)?);
        tools::quietly(cmd!(sh, "apt-get download {package}"))?;
        let archive = sh.read_dir(".")?.pop().context("nothing was downloaded")?;
        let files = cmd!(sh, "dpkg-deb --fsys-tarfile {archive}").output()?;
        tools::quietly(cmd!(sh, "tar -x {image}").stdin(files.stdout))?;
        Ok(sh.remove_path(archive)?)
    })?;
    Ok((release.to_owned(), folder.join(image)))
}

fn build_module(sh: &Shell, release: &str, folder: &Path) -> Result<()> {
    let build = boards::cargo(sh, "build", KERNEL)?.args(["--release", "-p", "linux-module"]);
    let library = boards::artifact(build)?;
    cmd!(sh, "cp -r programs/linux-module/shim/. {folder}")
        .quiet()
        .run()?;
    // Keeps only what the entry point reaches, and none of the bitcode that the library carries.
    let (whole, object) = (folder.join("whole.o"), folder.join("rust.o_shipped"));
    tools::quietly(cmd!(
        sh,
        "ld -r --gc-sections -u row_sums {library} -o {whole}"
    ))?;
    tools::quietly(cmd!(
        sh,
        "llvm-objcopy-19 -R .llvmbc -R .llvmcmd {whole} {object}"
    ))?;
    // Modpost wants a record of how each object was made.
    sh.write_file(folder.join(".rust.o.cmd"), "")?;
    let dlpack = tools::dlpack_include()?;
    let row_sums = sh.current_dir().join("examples/kernel");
    let make = cmd!(
        sh,
        "make -C /usr/src/linux-headers-{release} M={folder} modules"
    );
    tools::quietly(
        make.env("DLPACK_INCLUDE", dlpack)
            .env("ROW_SUMS_INCLUDE", row_sums),
    )
}

fn initramfs(sh: &Shell, folder: &Path) -> Result<PathBuf> {
    let _inside = sh.push_dir(folder);
    sh.copy_file("/bin/busybox", ".")?;
    let pack = cmd!(sh, "cpio --create --format=newc -O initramfs");
    tools::quietly(pack.stdin("init\nbusybox\ndlport_check.ko\n"))?;
    Ok(folder.join("initramfs"))
}
