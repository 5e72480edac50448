//! Reproducible tar and gzip output, so that digests can appear in snapshots.

use std::io::{self, Read, Write};
use std::path::Path;

use flate2::Crc;
use tar::{Builder, Header};

/// Appends a file with no owner and no timestamp.
pub fn append(
    tar: &mut Builder<impl Write>,
    name: impl AsRef<Path>,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    tar.append_data(&mut header, name, content.take(size))
}

/// Wraps `bytes` in gzip's stored blocks. A compressor's output changes with its version.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    const LAST_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];
    let mut packed = HEADER.to_vec();
    for block in bytes.chunks(u16::MAX.into()) {
        let length = block.len() as u16;
        packed.push(0);
        packed.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        packed.extend_from_slice(block);
    }
    let mut crc = Crc::new();
    crc.update(bytes);
    packed.extend(LAST_BLOCK);
    packed.extend([crc.sum(), crc.amount()].map(u32::to_le_bytes).as_flattened());
    packed
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    #[rstest::rstest]
    fn gzip_unpacks_to_its_input(#[values(0, 1, 65_535, 65_536, 200_000)] length: usize) {
        let bytes: Vec<u8> = (0..=250).cycle().take(length).collect();
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(&super::gzip(&bytes)[..]).read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == bytes);
    }
}
