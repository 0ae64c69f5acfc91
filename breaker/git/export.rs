//! Writes a tree out as files. A checkout would run filters, and an archive would obey `export-ignore`.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use breaker_runners::Folder;

use super::{Repository, output};
use crate::exit::Stop;

struct Blob<'a> {
    mode: &'a [u8],
    id: &'a [u8],
    path: &'a OsStr,
}

impl Repository {
    pub(crate) fn export(&self, tree: &str, folder: &Folder) -> Result<(), Stop> {
        const ACTION: &str = "copy the snapshot";
        let listing = output(&mut self.git(&["ls-tree", "-r", "-z", tree]), ACTION)?;
        let blobs: Vec<Blob> = listing.split(|byte| *byte == 0).filter_map(blob).collect();
        self.write_blobs(&blobs, folder).map_err(|error| Stop::cannot(ACTION, error))
    }

    fn write_blobs(&self, blobs: &[Blob], folder: &Folder) -> io::Result<()> {
        let mut git = self.git(&["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut requests, contents) = git.stdin.take().zip(git.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let ids: Vec<u8> = blobs.iter().flat_map(|blob| [blob.id, b"\n"].concat()).collect();
        let written = std::thread::scope(|scope| {
            scope.spawn(move || requests.write_all(&ids));
            let mut contents = BufReader::new(contents);
            blobs.iter().try_for_each(|blob| write_blob(blob, &read_blob(&mut contents)?, folder))
        });
        git.wait()?;
        written
    }
}

/// One line of `ls-tree`. A submodule is not a blob, and is left out.
fn blob(entry: &[u8]) -> Option<Blob<'_>> {
    let tab = entry.iter().position(|byte| *byte == b'\t')?;
    match entry[..tab].split(|byte| *byte == b' ').collect::<Vec<_>>()[..] {
        [mode, b"blob", id] => Some(Blob { mode, id, path: OsStr::from_bytes(&entry[tab + 1..]) }),
        _ => None,
    }
}

fn read_blob(contents: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    contents.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
    let mut content = vec![0; size.ok_or_else(|| io::Error::other(format!("git says: {}", header.trim())))?];
    contents.read_exact(&mut content)?;
    contents.read_exact(&mut [0])?;
    Ok(content)
}

fn write_blob(blob: &Blob, content: &[u8], folder: &Folder) -> io::Result<()> {
    match blob.mode {
        b"120000" => folder.link(blob.path, OsStr::from_bytes(content)),
        b"100755" => folder.write(blob.path, content).and_then(|()| folder.make_executable(blob.path)),
        _ => folder.write(blob.path, content),
    }
}
