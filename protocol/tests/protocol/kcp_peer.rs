//! The stream against the `kcp` library, set up as the first release had it.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Link, SEAL_OVERHEAD};
use framelock_protocol::{Time, codec};

use crate::network::{at, connect, entropy, seal};

#[derive(Clone, Default)]
struct Output(Rc<RefCell<Vec<Vec<u8>>>>);

impl Write for Output {
    fn write(&mut self, packet: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().push([&[0x80], packet].concat());
        Ok(packet.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `keys` is the link's other end, of which only the cipher is used.
fn plaintext(keys: &mut Link, now: Time, datagram: &[u8]) -> Vec<u8> {
    let mut plaintext = [0; MAX_DATAGRAM];
    keys.open(now, datagram, &mut plaintext).unwrap();
    plaintext[1..datagram.len() - SEAL_OVERHEAD].to_vec()
}

#[test]
fn each_end_exchanges_messages_with_kcp_under_loss_and_while_one_pauses_its_reading() {
    let messages: Vec<Vec<u8>> = (0..120).map(|n| vec![n; [1, 40, 9000][n as usize % 3]]).collect();
    let frame = |message| {
        let body = codec::encode(message).unwrap();
        [&(body.len() as u32).to_le_bytes()[..], &body].concat()
    };
    let framed: Vec<u8> = messages.iter().flat_map(frame).collect();
    for is_relay in [false, true] {
        let (client, relay) = connect(1, false);
        let (mut ours, mut keys) = if is_relay { (relay, client) } else { (client, relay) };
        let (output, mut dice) = (Output::default(), entropy(2));
        let mut arrives = || dice.bytes::<1>()[0] >= 40;
        let mut theirs = kcp::Kcp::new_stream(0, output.clone());
        theirs.set_mtu(MAX_DATAGRAM - SEAL_OVERHEAD - 1).unwrap();
        theirs.set_nodelay(true, 10, 2, true);
        theirs.set_wndsize(128, 128);
        messages.iter().for_each(|message| ours.send_message(message));
        framed.chunks(16_000).for_each(|chunk| _ = theirs.send(chunk).unwrap());

        let (mut we_got, mut they_got) = (Vec::<Vec<u8>>::new(), Vec::<u8>::new());
        for ms in (0..60_000).step_by(10) {
            let (now, mut buffer) = (at(ms), [0; MAX_DATAGRAM]);
            theirs.update(ms as u32).unwrap();
            for packet in output.0.take().into_iter().filter(|_| arrives()) {
                ours.open(now, &seal(&mut keys, &packet), &mut buffer).unwrap();
            }
            ours.flush(now, |sealed| {
                if arrives() {
                    theirs.input(&plaintext(&mut keys, now, sealed)).unwrap();
                }
            });
            if ms > 10_000 {
                we_got.extend(std::iter::from_fn(|| ours.next_message().unwrap()));
                while let Ok(size) = theirs.recv(&mut buffer) {
                    they_got.extend(&buffer[..size]);
                }
            }
        }
        assert!(we_got == messages && they_got == framed, "{} {}", we_got.len(), they_got.len());
        assert!(theirs.wait_snd() == 0 && !ours.is_streaming());
    }
}
