//! Picks out of a command or a script the words that may name a program, a file or a module.
//!
//! This is no parser. A word too many costs one look at the disk, so it errs that way.

use super::interpreter::Language;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const CODE_EXTENSIONS: [&str; 9] = ["py", "pyc", "so", "pyd", "r", "sh", "bash", "jl", "pl"];
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];
/// Besides shells and interpreters, the words that a program or a script may follow.
const LAUNCHERS: [&str; 20] = [
    "env", "exec", "command", "time", "nice", "nohup", "timeout", "stdbuf", "xargs", "srun",
    "source", ".", "!", "if", "then", "elif", "else", "do", "while", "until",
];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Words {
    /// Those that stand where a program or its script does.
    pub commands: BTreeSet<String>,
    /// Those that start at the root or at `~`.
    pub paths: BTreeSet<String>,
    /// Those that a shell is told to write.
    pub redirected: BTreeSet<String>,
    /// All others, and the parts of each dotted name.
    pub names: BTreeSet<String>,
    /// Most commands name no folder in which a name could be found.
    skips_names: bool,
}

fn has_extension(name: &str, among: &[&str]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |it| it.1);
    among.iter().any(|it| it.eq_ignore_ascii_case(extension))
}

pub fn is_code(name: &str) -> bool {
    has_extension(name, &CODE_EXTENSIONS)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_shell(word: &str) -> bool {
    SHELLS.contains(&file_name(word))
}

fn is_path(word: &str) -> bool {
    word.starts_with("~/") || word.len() > 1 && Path::new(word).is_absolute()
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// Puts in the values of the variables that hold a path.
fn expanded(line: &str, variables: &BTreeMap<String, String>) -> String {
    let mut pieces = line.split('$');
    let mut done = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let inner = piece.trim_start_matches('{');
        let end = inner.find(|it: char| !it.is_alphanumeric() && it != '_');
        let (name, rest) = inner.split_at(end.unwrap_or(inner.len()));
        let value = variables.get(name).map(String::as_str);
        match value.or((name == "HOME").then_some("~")) {
            Some(value) if value == "~" || is_path(value) => {
                done.extend([value, rest.trim_start_matches(['}', '"'])])
            }
            _ => done.extend(["$", piece]),
        }
    }
    done
}

impl Words {
    /// Tasks that differ only in plain arguments get the same words, and so share one search.
    pub fn of_command(run: &[String], env: &BTreeMap<String, String>) -> Self {
        let mut words = Self {
            skips_names: !run
                .iter()
                .chain(env.values())
                .any(|it| it.contains(['/', '\\'])),
            ..Self::default()
        };
        words.add_command(run.iter().map(String::as_str));
        let has_shell = words.commands.iter().any(|it| is_shell(it));
        for (before, argument) in run.iter().zip(run.iter().skip(1)) {
            if has_shell && before.starts_with('-') && before.ends_with('c') {
                words.add_shell(argument, env);
            } else {
                words.add_value(argument);
            }
        }
        let is_read = |name: &str| !name.ends_with("PATH") && !name.starts_with("R_LIBS");
        for (_, value) in env.iter().filter(|(name, _)| is_read(name)) {
            words.add_value(value);
        }
        if words.paths.is_empty() && !words.commands.iter().any(|it| it.contains('/')) {
            words.names.clear();
        }
        words
    }

    /// `name` tells the language of a script without a `#!` line.
    pub fn of_script(name: &str, text: &str, env: &BTreeMap<String, String>) -> Self {
        let mut words = Self::of_shebang(text);
        let is_shell = match words.commands.is_empty() {
            true => !has_extension(name, &["py", "r", "rprofile", "site", "jl", "pl"]),
            false => words.commands.iter().any(|it| is_shell(it)),
        };
        if is_shell {
            words.add_shell(text, env);
        } else {
            code_lines(text).for_each(|line| words.add_line(line));
        }
        words
    }

    pub fn of_shebang(text: &str) -> Self {
        let mut words = Self::default();
        if let Some(line) = text.strip_prefix("#!").and_then(|it| it.lines().next()) {
            words.add_command(
                line.split_whitespace()
                    .map(|it| it.trim_start_matches("-S")),
            );
            line.split_whitespace()
                .skip(1)
                .for_each(|it| words.add_line(it));
        }
        words
    }

    fn add_command<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        for word in words.map(unquoted) {
            let is_number = word.starts_with(|it: char| it.is_ascii_digit()) && !is_code(word);
            if word == "-c" || word == "-e" {
                return;
            } else if word.is_empty() || word.starts_with('-') || word.contains('=') || is_number {
                continue;
            }
            self.commands.insert(word.into());
            if !(is_shell(word)
                || LAUNCHERS.contains(&file_name(word))
                || Language::of(word).is_some())
            {
                return;
            }
        }
    }

    fn add_shell(&mut self, text: &str, env: &BTreeMap<String, String>) {
        let mut variables = env.clone();
        for line in code_lines(text).flat_map(|it| it.split(';')) {
            let line = expanded(line, &variables);
            for (name, value) in line.split_whitespace().filter_map(|it| it.split_once('=')) {
                variables.insert(name.into(), unquoted(value).into());
            }
            for command in line.split(['|', '&', '(', ')', '{', '}', '`']) {
                self.add_command(command.split_whitespace());
            }
            for rest in line.split('>').skip(1).map(str::trim_start) {
                let target = match rest.strip_prefix(['"', '\'']) {
                    Some(quoted) => quoted.split(['"', '\'']).next(),
                    None => rest.split([' ', '\t', '|', '&', ')']).next(),
                };
                self.redirected
                    .extend(target.filter(|it| is_path(it)).map(String::from));
            }
            self.add_line(&line);
        }
    }

    /// An argument or a variable's value, which may be a path with spaces, or code.
    fn add_value(&mut self, value: &str) {
        let set = value.split_once('=').map_or(value, |it| it.1);
        self.paths.extend(
            [value, set]
                .into_iter()
                .filter(|it| is_path(it))
                .map(String::from),
        );
        value.lines().for_each(|line| self.add_line(line));
    }

    fn add_line(&mut self, line: &str) {
        let quoted = line.split(['"', '\'']).skip(1).step_by(2);
        let bare = line.split(|it: char| it.is_whitespace() || "\"'`;|&()<>=,:[]{}".contains(it));
        for word in quoted.chain(bare) {
            let command = match word {
                "reticulate" => Some("python3"),
                _ if word.starts_with("rpy2") => Some("Rscript"),
                // Where no command stands, `R` is a correlation matrix.
                "R" => None,
                _ if word.ends_with("/R") || word.contains(' ') && !is_path(word) => None,
                _ => Language::of(word).map(|_| word),
            };
            self.commands.extend(command.map(String::from));
            if is_path(word) {
                self.paths.insert(word.into());
            }
            if self.skips_names {
                continue;
            }
            let parts = word.split('.').filter(|_| !word.contains('/'));
            let names = parts.chain([word]);
            let is_name = |it: &&str| {
                it.contains(|it: char| !it.is_ascii_digit() && it != '.') || *it == ".."
            };
            self.names.extend(names.filter(is_name).map(String::from));
        }
    }
}

fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|it| !it.trim_start().starts_with('#'))
}
