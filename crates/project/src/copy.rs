//! Copies the project, for a run that cannot have an overlay.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::Project;
use crate::list::{Lister, Part};

impl Project {
    /// Copies each part to its own absolute path below `top`. Returns the copy of the project's root.
    ///
    /// With `may_link`, parts that are too large are linked, since the sandbox refuses writes through the link.
    pub fn copy_below(&self, top: &Path, may_link: bool) -> Result<PathBuf> {
        let parts = match self.parts.get() {
            Some(parts) => parts,
            None => {
                let listed = Lister { project: self, may_link }.list()?;
                self.parts.get_or_init(|| listed)
            }
        };
        let mirrored = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
        for (from, part) in parts {
            let to = mirrored(from);
            let created = fs::create_dir_all(to.with_file_name("")).and_then(|()| match part {
                Part::Directory => fs::create_dir_all(&to),
                Part::File => copy_file(from, &to),
                Part::Link(text) => symlink(text, &to),
                Part::LinkToCopy(target) => symlink(mirrored(target), &to),
                Part::Pointer(prefix, target) => {
                    fs::write(&to, format!("{prefix}{}\n", mirrored(target).display()))
                }
                Part::Objects => {
                    fs::create_dir_all(to.join("info"))?;
                    fs::create_dir(to.join("pack"))?;
                    fs::write(to.join("info/alternates"), format!("{}\n", from.display()))
                }
                Part::Original => symlink(from, &to),
            });
            created.with_context(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(mirrored(&self.root))
    }
}

/// Keeps the modification time, which `make` and git rely on.
pub(crate) fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    match fs::copy(from, to) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(())
        }
        copied => {
            copied.and_then(|_| fs::File::open(to)?.set_modified(from.metadata()?.modified()?))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn sh(dir: &Path, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-ec", script]).current_dir(dir).env("HOME", dir).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Without a sandbox, the originals are safe only if the copy does not link to them.
    #[rstest::rstest]
    fn without_a_sandbox_no_write_to_a_copy_reaches_an_original(
        #[values("repo/deploy", "worktree/deploy")] start: &str,
    ) {
        let (original, top) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        sh(original.path(), "mkdir -p outside repo/deploy/target; echo 1 | tee outside/a lone beside repo/top repo/deploy/target/CACHEDIR.TAG
            cd repo; ln -s ../../outside deploy/linked; ln -s \"$PWD/../lone\" deploy/lone; git init -q; git config user.name a; git config user.email a@example.com
            git add .; git commit -qm one; git worktree add -q ../worktree");
        let contents = || sh(original.path(), "find . -type f -exec cksum {} + | sort");
        let before = contents();
        let copy = Project::read(&original.path().join(start), &[])
            .unwrap()
            .copy_below(top.path(), false)
            .unwrap();
        let log = sh(
            &copy,
            "echo 2 | tee -a ../top linked/a lone ../../beside >/dev/null; rm target/*; git commit -qam two; git gc -q; git log --format=%s; cat linked/a",
        );
        assert_eq!(log, "two\none\n1\n2\n");
        assert_eq!(contents(), before);
    }
}
