//! What a command reads besides its inputs is in its key: a change there gives the new result.

use super::{pipeline, ran};
use crate::support::{Ended, Project, assert_says};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

/// A project with a home folder of its own. `HERE` in a file stands for the project's folder.
struct Study(Project);

impl Study {
    /// Each stage is a `command` with these parameters, which prints its answer.
    fn new(stages: &[(&str, &str)]) -> Self {
        let study = Self(pipeline(""));
        let stage =
            |(name, more): &(&str, &str)| format!("stage.{name} = {{ op = 'command', {more} }}\n");
        study.write("p.toml", &String::from_iter(stages.iter().map(stage)));
        study.write("home/.keep", "");
        study
    }

    fn write(&self, path: &str, text: &str) {
        let here = self.0.path("").canonicalize().unwrap();
        (self.0).write(path, text.replace("HERE", here.to_str().unwrap()));
        fs::set_permissions(self.0.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn itemflow(&self, arguments: &[&str]) -> Ended {
        let mut command = self.0.command(arguments);
        let path = format!("{}:/usr/bin:/bin", self.0.path("venv/bin").display());
        Ended::of(command.env("HOME", self.0.path("home")).env("PATH", path))
    }

    fn run(&self) -> Vec<String> {
        ran(&self.itemflow(&["run", "p.toml", "--json"]).expect(0).json())
    }

    fn plan(&self) -> String {
        self.itemflow(&["plan", "p.toml"]).expect(0).stdout
    }

    /// Each of these stages must follow the files that `set` writes, and rerun for nothing else.
    fn follows(&self, stages: &[&str], set: impl Fn(u8)) {
        for value in [1, 2] {
            set(value);
            self.run();
            for stage in stages {
                let printed = self.0.read(&format!("results/p/{stage}/stdout.log"));
                assert_eq!(printed.trim(), value.to_string(), "{stage}");
            }
        }
        assert_eq!(self.run(), [""; 0]);
    }
}

#[test]
fn publishing_spares_what_a_command_reaches_by_a_full_path() {
    let readers = [
        "run = ['cat', 'HERE/results/p/a/stdout.log']",
        "run = ['ls', 'HERE/results/p/a']",
        "run = ['./read.sh']",
    ];
    for reader in readers {
        let study = Study::new(&[("a", "run = ['echo', '1']")]);
        study.write("read.sh", "#!/bin/sh\ncat HERE/results/p/a/stdout.log\n");
        study.run();
        let reader = format!("stage.b = {{ op = 'command', {reader} }}\n");
        let writer = "stage.a = { op = 'command', run = ['echo', '2'] }";
        study.write("p.toml", &format!("{reader}{writer}"));
        for only in ["a,b", "a"] {
            let refused = study.itemflow(&["run", "p.toml", "--only", only]).expect(2);
            assert_says(&refused.stderr, &["is an input"]);
        }
        // With its stage gone, the file would otherwise be removed as outdated.
        study.write("p.toml", &reader);
        study.run();
        assert_eq!(study.0.read("results/p/a/stdout.log"), "1\n");
    }
}

#[test]
fn a_shell_scripts_helpers_and_the_files_that_it_names_are_in_the_key() {
    let stages = [
        ("beside", "run = ['scripts/fit.sh']"),
        ("argument", "run = ['sh', 'HERE/scripts/helper.sh']"),
        (
            "option",
            "run = ['grep', '-o', '--file=HERE/my data/n.txt', 'HERE/digits']",
        ),
        (
            "variable",
            "run = ['sh', '-c', 'cat \"$N\"'], env.N = 'HERE/my data/n.txt'",
        ),
        (
            "joined",
            "run = ['sh', '-c', 'cat $D/top.txt'], env.D = 'HERE'",
        ),
        ("folder", "run = ['grep', '-rh', '', 'HERE/my data']"),
        ("in_script", "run = ['sh', 's'], inputs.s = 'reads.sh'"),
        ("home", "run = ['sh', '-c', 'cat ~/norms.txt']"),
        ("on_path", "run = ['sh', '-c', 'true && tool']"),
    ];
    let study = Study::new(&stages);
    study.write(
        "scripts/fit.sh",
        "#!/bin/sh\n. \"$(dirname \"$0\")/helper.sh\"",
    );
    study.write("reads.sh", "cat 'HERE/my data/n.txt'");
    study.write("digits", "12");
    study.follows(&stages.map(|it| it.0), |value| {
        for script in ["scripts/helper.sh", "venv/bin/tool"] {
            study.write(script, &format!("#!/bin/sh\necho {value}"));
        }
        for data in ["my data/n.txt", "top.txt", "home/norms.txt"] {
            study.write(data, &value.to_string());
        }
    });
    study.write("scripts/unrelated.sh", "true");
    assert_eq!(study.run(), [""; 0]);
    study.write("scripts/helper.sh", "echo 3");
    assert_says(&study.plan(), &["the file `helper.sh` changed"]);
}

#[test]
fn a_log_that_a_command_keeps_elsewhere_is_no_input() {
    let study = Study::new(&[("s", "run = ['sh', '-c', 'echo 1 | tee -a $0', 'HERE/log']")]);
    assert_eq!(study.run(), ["s:1"]);
    assert_eq!(study.run(), [""; 0]);
}

#[test]
fn the_locale_is_in_the_key() {
    let project = pipeline("stage.s = { op = 'command', run = ['printenv', 'LANG'] }");
    for locale in ["C", "C.UTF-8"] {
        Ended::of(project.command(&["run", "p.toml"]).env("LANG", locale)).expect(0);
        assert_eq!(project.read("results/p/s/stdout.log").trim(), locale);
    }
}

#[test]
fn a_manager_of_environments_is_refused_until_its_packages_are_declared() {
    let study = Study::new(&[("s", "run = ['conda', 'run', 'fit.py']")]);
    study.write("venv/bin/conda", "#!/bin/sh\ntrue");
    let refusal = study.itemflow(&["plan", "p.toml"]).expect(2).stderr;
    assert_says(&refusal, &["`conda` chooses", "`versions`"]);
    let declared = ["run", "p.toml", "--set", "s.versions=[['conda', 'list']]"];
    study.itemflow(&declared).expect(0);
}

#[test]
fn a_folder_is_an_input_with_all_its_files_wherever_the_project_is() {
    let run = "run = ['sh', '-c', 'cat src/.first src/deep/n'], inputs.src = 'code'";
    let study = Study::new(&[("s", run)]);
    study.write("code/.first", "");
    symlink(".", study.0.path("code/loop")).unwrap();
    study.follows(&["s"], |value| {
        study.write("code/deep/n", &value.to_string())
    });
    study.write("code/__pycache__/a.pyc", "litter");
    assert_eq!(study.run(), [""; 0]);
    study.write("moved/p.toml", &study.0.read("p.toml"));
    fs::rename(study.0.path("code"), study.0.path("moved/code")).unwrap();
    let moved = study.itemflow(&["run", "moved/p.toml", "--json"]).expect(0);
    assert_eq!(ran(&moved.json()), [""; 0]);
    let whole = study.itemflow(&["run", "p.toml", "--set", "s.inputs.src=."]);
    assert_says(&whole.expect(2).stderr, &["holds the pipeline"]);
}

/// Makes `venv`, and gives its folder of packages.
fn virtual_environment(study: &Study) -> String {
    let arguments = ["-m", "venv", "--without-pip"];
    let made = Command::new("python3")
        .args(arguments)
        .arg(study.0.path("venv"))
        .status();
    assert!(made.unwrap().success());
    let mut folders = fs::read_dir(study.0.path("venv/lib")).unwrap();
    let python = folders.next().unwrap().unwrap().file_name();
    format!("venv/lib/{}/site-packages", python.display())
}

#[test]
#[ignore = "needs Python"]
fn pythons_packages_are_in_the_key_however_it_is_started() {
    let stages = [
        ("plain", "run = ['python3', 's.py'], inputs.'s.py' = 's.py'"),
        ("shebang", "run = ['./s.py']"),
        ("copied", "run = ['./s'], inputs.s = 's.py'"),
        (
            "shell",
            "run = ['sh', '-c', 'cd . && python3 s.py'], inputs.'s.py' = 's.py'",
        ),
        ("wrapper", "run = ['./wrapper']"),
    ];
    let study = Study::new(&stages);
    let packages = virtual_environment(&study);
    study.write(
        "s.py",
        "#!/usr/bin/env -S python3 -u\nfrom scorer import V\nprint(V)",
    );
    study.write(
        "wrapper",
        "#!/bin/sh\nexec python3 \"$(dirname \"$0\")/s.py\"",
    );
    let module = format!("{packages}/scorer/__init__.py");
    study.follows(&stages.map(|it| it.0), |value| {
        study.write(&module, &format!("V = {value}"))
    });
    study.write(&module, "V = 3");
    assert_says(
        &study.plan(),
        &["the packages of `python3` changed (scorer)"],
    );
}

#[test]
#[ignore = "needs Python"]
fn pythons_modules_are_in_the_key_wherever_they_lie_and_no_old_bytecode_runs() {
    let stages = [
        ("beside", "run = ['scripts/fit.py']"),
        (
            "editable",
            "run = ['python3', '-c', 'import edited; print(edited.V)']",
        ),
        (
            "variable",
            "run = ['python3', '-c', 'import far; print(far.V)'], env.PYTHONPATH = 'HERE/lib'",
        ),
    ];
    let study = Study::new(&stages);
    study.write(
        &format!("{}/e.pth", virtual_environment(&study)),
        "HERE/src",
    );
    study.write(
        "scripts/fit.py",
        "#!/usr/bin/env python3\nimport helper\nprint(helper.V)",
    );
    study.write("scripts/helper.py", "from utils.deep import V");
    study.follows(&stages.map(|it| it.0), |value| {
        for module in ["scripts/utils/deep.py", "src/edited.py", "lib/far.py"] {
            study.write(module, &format!("V = {value}"));
            let file = fs::File::options().write(true).open(study.0.path(module));
            file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
    });
}

#[test]
#[ignore = "needs R"]
fn rs_start_up_files_and_libraries_are_in_the_key() {
    let study = Study::new(&[("s", "run = ['Rscript', 's.R'], inputs.'s.R' = 's.R'")]);
    study.write("home/.Renviron", "R_LIBS_USER=~/library\n");
    study.write("home/.Rprofile", "source('~/options.R')\n");
    study.write("s.R", "cat(getOption('v'))");
    study.follows(&["s"], |it| {
        study.write("home/options.R", &format!("options(v = {it})\n"))
    });
    study.follows(&["s"], |it| {
        study.write("home/.Rprofile", &format!("options(v = {it})\n"))
    });
    study.write(
        "s.R",
        "cat(readLines(file.path(.libPaths()[1], 'norms', 'v')))",
    );
    study.follows(&["s"], |it| {
        study.write("home/library/norms/v", &format!("{it}\n"))
    });
    study.write("home/library/norms/v", "3\n");
    assert_says(
        &study.plan(),
        &["the packages of `Rscript` changed (norms)"],
    );
    study.write("s.R", "cat(Sys.getenv('V'))");
    study.follows(&["s"], |it| {
        study.write("home/.Renviron", &format!("V={it}\n"))
    });
}
