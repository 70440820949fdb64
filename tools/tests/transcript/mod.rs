//! Runs the cases under `tests/`, whose format `tests/README.md` describes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use libtest_mimic::{Failed, Trial};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A test for each file with this extension under `tests/FOLDER`.
pub fn trials(folder: &str, extension: &str, run: fn(&Path) -> Result<(), Failed>) -> Vec<Trial> {
    let tests = root().join("tests");
    let (mut folders, mut trials) = (vec![tests.join(folder)], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|found| found == extension) {
                trials.push(Trial::test(path.strip_prefix(&tests).unwrap().display().to_string(), move || run(&path)));
            }
        }
    }
    assert!(!trials.is_empty(), "no .{extension} files in tests/{folder}");
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    trials
}

/// What a shell command prints on both streams, followed by `[STATUS]` if it fails.
pub fn shell(command: &str, folder: &Path, tools: &[PathBuf]) -> String {
    let ours = Path::new(env!("CARGO_BIN_EXE_bitweld")).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [ours].into_iter().chain(tools.iter().cloned()).chain(env::split_paths(&inherited));
    let output = Command::new("bash")
        .args(["-o", "pipefail", "-c", &format!("exec 2>&1\n{command}")])
        .current_dir(folder)
        .env("PATH", env::join_paths(path).unwrap())
        .env("ROOT", root())
        .env("CARGO", env!("CARGO"))
        .env("LC_ALL", "C")
        .env_remove("BITWELD_LLVM")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let mut printed = String::from_utf8_lossy(&output.stdout).into_owned();
    if !printed.is_empty() && !printed.ends_with('\n') {
        printed.push('\n');
    }
    if !output.status.success() {
        printed +=
            &format!("[{}]\n", output.status.code().map_or_else(|| output.status.to_string(), |code| code.to_string()));
    }
    printed
}

pub fn expect_text(expected: &str, actual: &str) -> Result<(), Failed> {
    if expected == actual {
        return Ok(());
    }
    Err(similar::TextDiff::from_lines(expected, actual).unified_diff().header("expected", "actual").to_string().into())
}

/// Runs a `.test` file in a folder of its own, with `tools` on the path.
pub fn run(path: &Path, tools: &[PathBuf]) -> Result<(), Failed> {
    let expected = fs::read_to_string(path)?;
    let folder = tempfile::tempdir()?;
    let (setup, transcript) = expected.split_once("\n=== run\n").ok_or("no `=== run` line")?;
    for file in setup.split("\n=== ").skip(1) {
        let (name, contents) = file.split_once('\n').unwrap_or((file, ""));
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, format!("{contents}\n"))?;
    }
    let mut actual = format!("{setup}\n=== run\n");
    for command in transcript.lines().filter_map(|line| line.strip_prefix("$ ")) {
        actual += &format!("$ {command}\n{}", shell(command, folder.path(), tools));
    }
    if env::var_os("BLESS").is_some() {
        return Ok(fs::write(path, actual)?);
    }
    expect_text(&expected, &actual)
}

/// Checks that each pipeline, given a file of `tests/round-trip`, prints it again after a line of its own.
pub fn round_trip(path: &Path, pipelines: &[&str], tools: &[PathBuf]) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?;
    let after_first_line = |text: &str| text.split_once('\n').unwrap_or_default().1.to_owned();
    pipelines.iter().try_for_each(|pipeline| {
        let command = format!("exec < '{}'; {pipeline}", path.file_name().unwrap().display());
        let printed = shell(&command, path.parent().unwrap(), tools);
        expect_text(&after_first_line(&text), &after_first_line(&printed)).map_err(|failed| {
            format!("{pipeline}\n{}\n{}", printed.lines().next().unwrap_or(""), failed.message().unwrap_or("")).into()
        })
    })
}
