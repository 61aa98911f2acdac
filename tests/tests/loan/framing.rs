//! Frames over a byte stream.

use dlport::ErrorKind;
use dlport::loan::frame::{self, Decoder};

use crate::golden;
use crate::rig::kind;

fn encode(message: &[u8]) -> Vec<u8> {
    frame::encode(
        message,
        &mut vec![0xFF; frame::max_encoded_len(message.len())],
    )
    .unwrap()
    .to_vec()
}

/// The messages in `line`, and the errors.
fn decode<const LEN: usize>(line: &[u8]) -> (Vec<Vec<u8>>, Vec<ErrorKind>) {
    let (mut decoder, mut messages, mut errors) = (Decoder::<LEN>::new(), Vec::new(), Vec::new());
    for &byte in line {
        match decoder.push(byte) {
            Ok(None) => {}
            Ok(Some(message)) => {
                assert_eq!(message.as_ptr().addr() % 8, 0);
                messages.push(message.to_vec());
            }
            Err(error) => errors.push(error.kind()),
        }
    }
    (messages, errors)
}

#[test]
fn a_frame_is_the_message_and_its_crc_in_cobs() {
    // 0xCBF43926 is the published check value of CRC-32/ISO-HDLC.
    assert_eq!(encode(b"123456789"), b"\0\x0E123456789\x26\x39\xF4\xCB\0");
    assert_eq!(encode(b""), [0, 1, 1, 1, 1, 1, 0]);
}

#[test]
fn messages_of_every_length_survive() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in 0..=520 {
        let random = Vec::from_iter((0..len).map(|_| rng.u8(..4)));
        for message in [vec![0; len], vec![0xFF; len], random] {
            let line = encode(&message);
            assert_eq!(decode::<520>(&line), (vec![message.clone()], vec![]));
            let limit = line.len() - 1;
            let refusal = kind(frame::encode(&message, &mut vec![0; limit]));
            assert_eq!(refusal, ErrorKind::MessageTooLong { limit });
        }
    }
}

#[test]
fn a_damaged_frame_is_dropped_and_the_next_one_arrives() {
    let (frame, next) = (encode(golden::REPLY), encode(golden::SYNC));
    for at in 1..frame.len() - 1 {
        let dropped = [&frame[..at], &frame[at + 1..]].concat();
        let changed = (1..=255).map(|flip| {
            let mut changed = frame.clone();
            changed[at] ^= flip;
            changed
        });
        for damaged in changed.chain([dropped, frame[..at].to_vec()]) {
            let (messages, errors) = decode::<48>(&[&damaged[..], &next].concat());
            assert_eq!(messages, [golden::SYNC]);
            assert!(!errors.is_empty() || damaged.len() == 1);
        }
    }
}

#[test]
fn a_frame_that_is_too_long_is_refused() {
    let line = [encode(&[1; 33]), encode(&[2; 32])].concat();
    let too_long = ErrorKind::MessageTooLong { limit: 32 };
    assert_eq!(decode::<32>(&line), (vec![vec![2; 32]], vec![too_long]));
}

#[test]
fn the_longest_frame_grows_by_a_byte_for_each_run_of_254() {
    // Beside the message stand 4 bytes of CRC, two delimiters and the first code byte.
    let lens = [0, 249, 250, 504, usize::MAX];
    assert_eq!(
        lens.map(frame::max_encoded_len),
        [7, 256, 258, 513, usize::MAX]
    );
}
