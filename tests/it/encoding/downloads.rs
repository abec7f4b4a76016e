//! Downloads through busy servers, proxies, stale tokens and file systems with no locks.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::fixtures::reference_project;
use super::hub::{assert_right_scores, command, downloads, run};
use super::mock_hub::{Mishap, MockHub};
use crate::support::{Ended, Project, assert_says};

const AT_ONCE: &str = "Retry-After: 0\r\n";

fn run_with(project: &Project, hub: &MockHub, variables: &[(&str, &str)]) -> Ended {
    let mut command = command(project, hub, "org/tiny", &[]);
    for name in ["http_proxy", "https_proxy", "all_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    Ended::of(command.envs(variables.iter().copied()))
}

#[test]
fn a_busy_server_and_a_dropped_stream_are_tried_again() {
    let (project, hub) = (reference_project(), MockHub::start());
    hub.state().mishaps = [
        Mishap::Status(429, AT_ONCE),
        Mishap::Status(503, AT_ONCE),
        Mishap::CutShort,
        Mishap::Status(429, "RateLimit: \"resolvers\";r=0;t=0\r\n"),
        Mishap::NoRanges,
    ]
    .into();
    assert_says(
        &run(&project, &hub, &[]).expect(0).stderr,
        &["status 429; trying again in 0 s"],
    );
    assert_right_scores(&project);
    let requests = hub.take_requests();
    let resumed = Vec::from_iter(downloads(&requests).iter().map(|it| it.from_byte > 0));
    assert_eq!(resumed, [false, false, false, true, true, false]);
}

#[test]
fn trying_again_has_an_end() {
    for (headers, cause) in [
        (AT_ONCE, "also in 5 more tries"),
        ("Retry-After: 86400\r\n", "a wait of 86400 s"),
    ] {
        let (project, hub) = (reference_project(), MockHub::start());
        hub.state().mishaps = (0..100).map(|_| Mishap::Status(503, headers)).collect();
        assert_says(
            &run(&project, &hub, &[]).expect(1).stderr,
            &["status 503", cause],
        );
    }
}

#[test]
fn a_public_model_needs_no_valid_token_and_a_withheld_one_is_not_sent() {
    let (project, hub) = (reference_project(), MockHub::start());
    hub.state().refuses_tokens = true;
    let said = run(&project, &hub, &[]).expect(0).stderr;
    assert_eq!(said.matches("refused your token").count(), 1, "{said}");
    let absent = Ended::of(&mut command(&project, &hub, "org/absent", &[]));
    assert_says(&absent.stderr, &["yours was refused"]);

    let (project, hub) = (reference_project(), MockHub::start());
    run_with(&project, &hub, &[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]).expect(0);
    assert!(hub.take_requests().iter().all(|it| it.token.is_none()));
}

#[test]
fn the_folder_of_sentence_transformers_is_used_and_no_model_is_downloaded_twice() {
    let (project, hub) = (reference_project(), MockHub::start());
    let folder = project.path("st");
    let variables = [("SENTENCE_TRANSFORMERS_HOME", folder.to_str().unwrap())];
    run_with(&project, &hub, &variables).expect(0);
    assert!(
        project.path("st/models--org--tiny/refs/main").exists() && !project.path("hf").exists()
    );

    std::fs::create_dir(project.path("hf")).unwrap();
    std::fs::rename(&folder, project.path("hf/hub")).unwrap();
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    hub.take_requests();
    run_with(&project, &hub, &variables).expect(0);
    assert!(hub.take_requests().is_empty());
}

/// A SOCKS5 proxy that leads only to the hub, whatever is asked for. Gives its address, and the count of its connections.
fn socks_proxy(hub: &MockHub) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5://{}", listener.local_addr().unwrap());
    let (count, hub) = (
        Arc::new(AtomicUsize::new(0)),
        hub.endpoint.replace("http://", ""),
    );
    let counted = Arc::clone(&count);
    let relay = move |mut client: TcpStream| -> io::Result<u64> {
        counted.fetch_add(1, Ordering::Relaxed);
        let take = |client: &mut TcpStream, length: u8| {
            let mut bytes = vec![0; length.into()];
            client.read_exact(&mut bytes).map(|()| bytes)
        };
        let methods = take(&mut client, 2)?[1];
        take(&mut client, methods)?;
        client.write_all(&[5, 0])?;
        let host = if take(&mut client, 4)?[3] == 3 {
            take(&mut client, 1)?[0]
        } else {
            4
        };
        take(&mut client, host + 2)?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let mut server = TcpStream::connect(&hub)?;
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        std::thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut server, &mut client)
    };
    std::thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|client| drop(relay(client)))
    });
    (address, count)
}

#[test]
fn the_proxy_is_the_one_that_curl_would_take() {
    let hub = MockHub::start();
    let (socks, count) = socks_proxy(&hub);
    for (variables, is_used) in [
        (
            [("ALL_PROXY", socks.as_str()), ("no_proxy", "example.org")],
            true,
        ),
        (
            [
                ("ALL_PROXY", &socks),
                ("no_proxy", "example.org, 127.0.0.1,127.1"),
            ],
            false,
        ),
        (
            [("HTTPS_PROXY", &socks), ("no_proxy", "example.org")],
            false,
        ),
    ] {
        run_with(&reference_project(), &hub, &variables).expect(0);
        let direct = hub.take_requests().len() - count.swap(0, Ordering::Relaxed);
        assert_eq!(direct == 0, is_used, "{variables:?}");
    }
    let both = [
        ("ALL_PROXY", socks.as_str()),
        ("HTTP_PROXY", "ftp://me:secret@127.0.0.1"),
    ];
    let said = run_with(&reference_project(), &hub, &both).stderr;
    assert!(
        said.contains("HTTP_PROXY is not a proxy's") && !said.contains("secret"),
        "{said}"
    );
    assert!(hub.take_requests().is_empty());
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn two_processes_download_where_files_cannot_be_locked() {
    let (projects, hub) = ([reference_project(), reference_project()], MockHub::start());
    let shared = &projects[0];
    // As on Lustre without the option `flock`.
    shared.write(
        "no_flock.c",
        "#include <errno.h>\nint flock(int file, int operation) { errno = ENOSYS; return -1; }",
    );
    let mut compile = std::process::Command::new("cc");
    Ended::of(
        compile
            .args(["-shared", "-fPIC", "-o", "no_flock.so", "no_flock.c"])
            .current_dir(shared.path("")),
    )
    .expect(0);
    hub.state().mishaps = [Mishap::CutShort].into();
    std::thread::scope(|scope| {
        for project in &projects {
            let mut command = command(project, &hub, "org/tiny", &[]);
            command
                .env("HF_HOME", shared.path("hf"))
                .env("LD_PRELOAD", shared.path("no_flock.so"));
            scope.spawn(move || Ended::of(&mut command).expect(0));
        }
    });
    projects.iter().for_each(assert_right_scores);
}
