//! Past one machine: `resources`, Slurm, and `push` and `pull`.

mod packing;
mod resources;
#[cfg(target_os = "linux")]
mod slurm;
mod transfer;

use crate::support::Project;

/// A project whose `p.toml` has a stage `work` of this many tasks. Each notes its number in `tally`,
/// waits while there is a file `hold` or `hold-N`, and writes the number to `n.txt`.
fn held_tasks(count: usize, more: &str) -> Project {
    let project = Project::with(&[("tally", "")]);
    let script = r#"echo $1 >> "$AT/tally"; while [ -e "$AT/hold" -o -e "$AT/hold-$1" ]; do sleep 0.1; done; echo $1 > n.txt"#;
    project.write(
        "p.toml",
        format!(
            "[stage.work]\nop = 'command'\neach.n = '1:{count}'\nrun = ['sh', '-c', '{script}', 'sh', '${{n}}']\n\
             env.AT = '{}'\noutputs = ['n.txt']\n{more}\n",
            project.path("").display()
        ),
    );
    project
}

/// The numbers of the tasks that have started, in order of size.
fn tally(project: &Project) -> Vec<usize> {
    let mut numbers = Vec::from_iter(project.read("tally").lines().flat_map(str::parse));
    numbers.sort();
    numbers
}
