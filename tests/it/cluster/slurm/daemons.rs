//! A private one-node Slurm on loopback, which runs as whoever runs the tests.

use crate::support::{Ended, Project, wait_until};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const ARRAY_LIMIT: usize = 4;
pub const CPUS: usize = 8;

pub struct Slurm {
    daemons: Vec<Child>,
    folder: Project,
}

fn printed(command: &mut Command) -> String {
    Ended::of(command).expect(0).stdout.trim().into()
}

impl Slurm {
    pub fn start() -> Self {
        let mut slurm = Self {
            daemons: Vec::new(),
            folder: Project::new(),
        };
        slurm.configure();
        let at = slurm.folder.path("").display().to_string();
        let key = format!("--keyfile={at}munge.key");
        printed(slurm.command("mungekey").args(["--create", &key]));
        let files = [
            ("key-file", "key"),
            ("socket", "sock"),
            ("pid-file", "pid"),
            ("seed-file", "seed"),
        ];
        let files = files.map(|(option, file)| format!("--{option}={at}munge.{file}"));
        slurm.daemon(
            "munged",
            &[&["--foreground".into(), "--force".into()], &files[..]].concat(),
        );
        wait_until(|| slurm.folder.path("munge.sock").exists());
        slurm.daemon("slurmctld", &["-D".into()]);
        slurm.daemon("slurmd", &["-D".into()]);
        slurm.wait_until(|| {
            let state = slurm
                .command("sinfo")
                .args(["-h", "-p", "main", "-o", "%t"])
                .output();
            state.unwrap().stdout == b"idle\n"
        });
        slurm
    }

    fn configure(&self) {
        let at = self.folder.path("").display().to_string();
        let host = printed(Command::new("uname").arg("-n"));
        let host = host.split('.').next().unwrap();
        let user = printed(Command::new("id").arg("-un"));
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller, node] = free.map(|it| it.local_addr().unwrap().port());
        let configuration = format!(
            "ClusterName=test
             SlurmctldHost={host}(127.0.0.1)
             SlurmctldPort={controller}
             SlurmdPort={node}
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
             SlurmUser={user}
             SlurmdUser={user}
             AuthInfo=socket={at}munge.sock
             StateSaveLocation={at}state
             SlurmdSpoolDir={at}spool
             SlurmctldPidFile={at}slurmctld.pid
             SlurmdPidFile={at}slurmd.pid
             ProctrackType=proctrack/linuxproc
             TaskPlugin=task/none
             MpiDefault=none
             MailProg=/bin/true
             SelectType=select/cons_tres
             SelectTypeParameters=CR_CPU
             SlurmdParameters=config_overrides
             SchedulerParameters=batch_sched_delay=0,sched_interval=1
             MessageTimeout=60
             ReturnToService=2
             MaxArraySize={ARRAY_LIMIT}
             GresTypes=gpu
             PreemptType=preempt/partition_prio
             PreemptMode=CANCEL
             NodeName={host} NodeAddr=127.0.0.1 CPUs={CPUS} RealMemory=8000 Gres=gpu:1
             PartitionName=main Nodes=ALL Default=YES State=UP
             PartitionName=other Nodes=ALL State=UP
             PartitionName=urgent Nodes=ALL State=UP PriorityTier=2\n"
        );
        self.folder.write("slurm.conf", configuration);
        self.folder.write("gres.conf", "Name=gpu File=/dev/null\n");
        self.folder.write("state/empty", "");
        self.folder.write("spool/empty", "");
    }

    fn daemon(&mut self, program: &str, arguments: &[String]) {
        let log = std::fs::File::create(self.folder.path(&format!("{program}.log"))).unwrap();
        let mut command = self.command(program);
        command.args(arguments).stdout(Stdio::null()).stderr(log);
        // SAFETY: `prctl` is safe between fork and exec. It ends the daemon even if the test is killed.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        let daemon = command.spawn();
        self.daemons
            .push(daemon.expect("Debian's slurmctld, slurmd, slurm-client and munge"));
    }

    /// Points a command at this Slurm, and at any stand-ins for its commands.
    pub fn reach(&self, mut command: Command) -> Command {
        let (own, path) = (self.folder.path("bin"), std::env::var("PATH").unwrap());
        command
            .env("SLURM_CONF", self.folder.path("slurm.conf"))
            .env("PATH", format!("{}:{path}:/usr/sbin", own.display()));
        command
    }

    fn command(&self, program: &str) -> Command {
        self.reach(Command::new(program))
    }

    /// One of Slurm's own commands, which must succeed.
    #[track_caller]
    pub fn call(&self, words: &[&str]) -> String {
        printed(self.command(words[0]).args(&words[1..]))
    }

    /// Passes what `squeue` prints through `sed`, for states that take cgroups or minutes to bring about.
    pub fn reword_queue(&self, edit: &str) {
        let real = which::which("squeue").unwrap();
        let script = format!("#!/bin/sh\n{} \"$@\" | sed '{edit}'\n", real.display());
        self.stand_in("squeue", &script);
    }

    /// Makes the commands act as if this were the cluster `name` of several, which would take a database.
    /// One that is not pointed at it by a variable that it reads reaches another cluster, which has no jobs.
    pub fn be_one_of_several(&self, name: &str) {
        for program in ["sbatch", "squeue", "scancel", "scontrol"] {
            let chosen = match program {
                "sbatch" => "${SBATCH_CLUSTERS:-$SLURM_CLUSTERS}",
                _ => "$SLURM_CLUSTERS",
            };
            let real = which::which(program).unwrap();
            let script = format!(
                "#!/bin/sh\n[ \"{chosen}\" = {name} ] || exit 0\nunset SBATCH_CLUSTERS SLURM_CLUSTERS\nexec {} \"$@\"\n",
                real.display()
            );
            self.stand_in(program, &script);
        }
    }

    fn stand_in(&self, program: &str, script: &str) {
        // Copied by another process, since a file that this one has open for writing cannot be run.
        self.folder.write(program, script);
        let [from, to] = [program, &format!("bin/{program}")].map(|it| self.folder.path(it));
        printed(Command::new("install").arg("-D").args([from, to]));
    }

    /// A line in this format for each element in these states, sorted.
    pub fn elements(&self, states: &str, format: &str) -> Vec<String> {
        let listed = self.call(&["squeue", "-h", "-r", "-t", states, "-o", format]);
        let mut lines = Vec::from_iter(listed.lines().map(String::from));
        lines.sort();
        lines
    }

    /// As [`wait_until`], for a condition that asks Slurm.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn() -> bool) {
        wait_until(|| {
            std::thread::sleep(Duration::from_millis(100));
            condition()
        });
    }

    pub fn is_idle(&self) -> bool {
        self.elements("pending,running,completing", "%i").is_empty()
    }

    /// `itemflow run --json --executor slurm …`, with the project's `site.toml` if it has one.
    pub fn run(&self, project: &Project, arguments: &[&str]) -> Command {
        let arguments = [&["run", "--json", "--executor", "slurm"], arguments].concat();
        let mut command = self.reach(project.command(&arguments));
        if project.path("site.toml").exists() {
            command.args(["--site", "site.toml"]);
        }
        command
    }

    /// Starts a run of `p.toml`.
    pub fn begin(&self, project: &Project) -> Coordinator {
        let mut command = self.run(project, &["p.toml"]);
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        Coordinator(Some(child.unwrap()))
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for log in ["munged.log", "slurmctld.log", "slurmd.log"] {
                let end = flow::engine::last_lines(&self.folder.path(log));
                eprintln!("{log}:{}", end.unwrap_or_default());
            }
        }
        self.command("scancel").arg("--me").output().ok();
        for _ in 0..100 {
            let going = self.command("squeue").arg("-h").output();
            if !going.is_ok_and(|it| !it.stdout.is_empty()) {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        for daemon in self.daemons.iter_mut().rev() {
            daemon.kill().and_then(|()| daemon.wait()).ok();
        }
    }
}

/// A run in the background, which is killed if its test fails.
pub struct Coordinator(Option<Child>);

impl Coordinator {
    pub fn signal(&self, signal: libc::c_int) {
        let id = self.0.as_ref().unwrap().id().try_into().unwrap();
        // SAFETY: `kill` takes two integers, and the child has not been waited for.
        assert_eq!(unsafe { libc::kill(id, signal) }, 0);
    }

    pub fn is_running(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_none()
    }

    pub fn end(mut self) -> Ended {
        Ended::from(self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
