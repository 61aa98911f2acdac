//! Frames on a noisy line, against a decoder that looks at each whole frame.

use dlport::loan::frame;
use dlport_fuzz::{Input, reached};

/// Past one run of COBS.
const LEN: usize = 260;

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    !(bytes.iter()).fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}

/// The message in the bytes between two zeros, if it is whole and no longer than `limit`.
fn decode(mut frame: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&run) = frame.first() {
        bytes.extend_from_slice(&frame.split_off(..usize::from(run))?[1..]);
        if run < 255 && !frame.is_empty() {
            bytes.push(0);
        }
    }
    let (message, &checksum) = bytes.split_last_chunk()?;
    (message.len() <= limit && crc32(message) == u32::from_le_bytes(checksum))
        .then(|| message.to_vec())
}

fn encode(input: &mut Input<'_>) -> Vec<u8> {
    let filler = input.pick(&[0, 0, 0, 240, 248, 496]);
    let message = [input.bytes(12), &vec![input.any(); filler], input.bytes(12)].concat();
    let mut out = vec![0xAA; frame::max_encoded_len(message.len())];
    let line = frame::encode(&message, &mut out).unwrap().to_vec();
    let [0, frame @ .., 0] = &line[..] else {
        panic!("no delimiters: {line:02x?}");
    };
    assert!(!frame.contains(&0));
    assert_eq!(decode(frame, usize::MAX).as_ref(), Some(&message));

    let room = line.len().saturating_sub(input.pick(&[0, 1, 2, 3, 7, 260]));
    let mut out = vec![0xAA; room];
    let tight = frame::encode(&message, &mut out).map_err(|error| error.code());
    assert_eq!(
        tight,
        if room == line.len() {
            Ok(&line[..])
        } else {
            Err(112)
        }
    );
    line
}

pub fn check(input: &mut Input<'_>) {
    let mut line = Vec::new();
    for _ in 0..1 + input.below(6) {
        let at = input.below(line.len() + 1);
        match input.below(6) {
            0..3 => line.extend(encode(input)),
            3 if at < line.len() => line[at] = input.any(),
            4 if at < line.len() => drop(line.remove(at)),
            _ => drop(line.splice(at..at, input.bytes(16).iter().copied())),
        }
    }
    line.push(0);

    let (mut decoder, mut has_failed) = (Box::new(frame::Decoder::<LEN>::new()), false);
    for piece in line.split_inclusive(|&byte| byte == 0) {
        let frame = &piece[..piece.len() - 1];
        for &byte in frame {
            assert_eq!(decoder.push(byte), Ok(None));
        }
        match (decoder.push(0), decode(frame, LEN)) {
            (Ok(None), _) if frame.is_empty() => {}
            (Ok(Some(message)), Some(expected)) if message == expected => {
                if has_failed {
                    reached!("a frame after a damaged one");
                }
            }
            (Err(error), None) if !frame.is_empty() && matches!(error.code(), 112 | 130) => {
                has_failed = true
            }
            (got, expected) => panic!("{got:?}, not {expected:?}, for {frame:02x?}"),
        }
    }
}
