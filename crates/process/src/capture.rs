//! Keeps the start and the end of a stream of any length.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 3 << 20;
const TAIL_BYTES: usize = 1 << 20;

/// A bounded copy of a program's output.
#[derive(Debug, Default)]
pub struct Capture {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    /// Appends the next bytes of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        let room = HEAD_BYTES - self.start.len();
        let (start, rest) = bytes.split_at(room.min(bytes.len()));
        self.start.extend_from_slice(start);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(TAIL_BYTES);
        self.end.drain(..excess);
        self.dropped += excess as u64;
    }

    /// Returns the text, with invalid UTF-8 replaced and any gap marked.
    pub fn into_text(mut self) -> String {
        if self.dropped > 0 {
            let gap = format!("\n[{} bytes of output left out]\n", self.dropped);
            self.start.extend_from_slice(gap.as_bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}
