//! Builds firmware and runs it under QEMU.
