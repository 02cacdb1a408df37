//! The protocol through its public interface: the codecs, the log, and links in virtual time.

mod frames;
mod handshake;
mod hostile;
mod kcp_peer;
mod limits;
mod live;
mod log;
mod manual;
mod messages;
mod network;
mod samples;
mod sealing;
mod snapshots;
mod strategies;
mod stream;
mod time;
mod vectors;
