//! The sandbox's path rules, through its library API, against the operating system's own answer.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use toolrack::Stop;
use toolrack::workspace::{Query, Settings, Workspace};

/// `root`, with `root-2` beside it and `door` leading to it. Each file holds its own path.
struct Maze {
    _folder: tempfile::TempDir,
    top: PathBuf,
}

const OPEN: [&str; 3] = ["root/a.txt", "root/sub/a.txt", "root/sub/sub/a.txt"];
const SHUT: [&str; 5] = [
    "a.txt",
    "root-2/a.txt",
    "root/.env",
    "root/sub/.ENV",
    "root/.git/a.txt",
];

impl Maze {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for file in OPEN.iter().chain(&SHUT) {
            fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
            fs::write(top.join(file), file).unwrap();
        }
        for (link, target) in [
            ("door", "root".into()),
            ("root/in", "sub".into()),
            ("root/sub/up", "..".into()),
            ("root/abs", top.join("root/sub")),
            ("root/out", "../root-2".into()),
            ("root/sub/out", top.join("a.txt")),
            ("root/alias", ".env".into()),
            ("root/sub/alias", "../.git".into()),
            ("root/loop", "loop".into()),
            ("root/dangling", "../new.txt".into()),
        ] {
            symlink::<PathBuf, _>(target, top.join(link)).unwrap();
        }
        Self {
            _folder: folder,
            top,
        }
    }

    fn workspace(&self, root: &str, deny: &[&str]) -> Workspace {
        let settings = Settings {
            workspace_root: Some(self.top.join(root)),
            allow_write: true,
            deny_paths: deny.iter().map(ToString::to_string).collect(),
            ..Settings::default()
        };
        Workspace::open(&settings, false, Some(&self.top.join("door/sub/own.toml")))
            .unwrap()
            .protecting_name("toolrack.toml")
    }

    fn random_path(&self, rng: &mut fastrand::Rng) -> PathBuf {
        let folders = [
            "sub", "sub", "in", "up", "abs", "out", "alias", "..", ".", ".git", "root", "root-2",
        ];
        let files = [
            "a.txt", "a.txt", "a.txt", ".env", ".ENV", "alias", "out", "loop", "dangling",
        ];
        let mut path = match rng.u8(0..8) {
            0 => self.top.join("root"),
            1 => self.top.join("door"),
            2 => self.top.clone(),
            _ => PathBuf::new(),
        };
        path.extend((0..rng.u8(0..4)).map(|_| folders[rng.usize(..folders.len())]));
        path.join(files[rng.usize(..files.len())])
    }
}

fn refusal<T>(outcome: toolrack::Result<T>) -> String {
    outcome.err().expect("it should be refused").to_string()
}

#[test]
fn a_random_path_reads_what_the_system_would_or_nothing_and_never_a_shut_file() {
    let maze = Maze::new();
    let workspace = maze.workspace("door", &[]);
    let mut rng = fastrand::Rng::with_seed(4);
    let mut read = 0;
    for _ in 0..5_000 {
        let path = maze.random_path(&mut rng);
        let truth = fs::read_to_string(maze.top.join("root").join(&path)).ok();
        let may_stray = path.iter().any(|step| {
            ["..", "out", "alias", ".git"]
                .iter()
                .any(|name| step == *name)
        });
        match workspace.read_text(&path) {
            Ok(text) => {
                read += 1;
                assert!(OPEN.contains(&text.as_str()), "{path:?} gave {text}");
                assert!(truth.is_none_or(|truth| truth == text), "{path:?}");
            }
            Err(error) => {
                let is_open = truth.is_some_and(|truth| OPEN.contains(&truth.as_str()));
                assert!(may_stray || !is_open, "{path:?}: {error}");
            }
        }
    }
    assert!(read > 300, "only {read} paths led to a file");
}

#[test]
fn random_writes_listings_and_searches_stay_inside() {
    let maze = Maze::new();
    let (workspace, stop) = (maze.workspace("root", &[]), Stop::default());
    let everything = Query::new(".", None).unwrap();
    let mut rng = fastrand::Rng::with_seed(5);
    let mut written = 0;
    for _ in 0..400 {
        let path = maze.random_path(&mut rng);
        let folder = path.parent().unwrap();
        written += usize::from(workspace.write_text(&path, "new", &stop).is_ok());
        for found in workspace
            .search(folder, &everything, 99, &stop)
            .into_iter()
            .flat_map(|found| found.matches)
        {
            assert!(!SHUT.contains(&found.text.as_str()), "{folder:?}");
        }
        if workspace.list(folder, 0, &stop).is_ok()
            && let Ok(real) = maze.top.join("root").join(folder).canonicalize()
        {
            assert!(
                real.starts_with(maze.top.join("root")) && !real.ends_with(".git"),
                "{folder:?}"
            );
        }
    }
    assert!(written > 50, "only {written} writes went through");
    for file in SHUT {
        assert_eq!(fs::read_to_string(maze.top.join(file)).unwrap(), file);
    }
    let count = |folder| fs::read_dir(maze.top.join(folder)).unwrap().count();
    assert_eq!([count(""), count("root-2"), count("root/.git")], [4, 1, 1]);
}

#[test]
fn each_way_out_is_refused_alike_for_every_operation() {
    let maze = Maze::new();
    let (workspace, stop) = (maze.workspace("root", &[]), Stop::default());
    let query = Query::new(".", None).unwrap();
    for path in [
        Path::new(".."),
        Path::new("sub/../../root-2"),
        Path::new("out"),
        Path::new("dangling"),
        &maze.top.join("root-2"),
    ] {
        for message in [
            refusal(workspace.read_text(path.join("a.txt"))),
            refusal(workspace.write_text(path.join("a.txt"), "", &stop)),
            refusal(workspace.list(path, 0, &stop)),
            refusal(workspace.search(path, &query, 1, &stop)),
        ] {
            assert!(message.contains("outside the workspace"), "{message}");
        }
    }
    assert!(refusal(workspace.read_text("loop")).contains("loop of links"));
}

#[test]
fn credentials_are_denied_whether_or_not_they_exist() {
    let maze = Maze::new();
    let workspace = maze.workspace("root", &[]);
    let paths = "alias sub/alias/a.txt .env.local sub/.Env.Production .GIT/config .ſsh/config
        x/id_ed25519 tls/Server.KEY .aws/credentials .config/gcloud/x.db .docker/config.json .npmrc
        .cargo/credentials.toml .cursor/mcp.json .mcp.json .codex/config.toml
        terraform.tfvars prod.auto.tfvars.json k8s/Secrets.yaml opencode.json
        ENV~1 GIT~1/config TERRAF~1.TFV .npmrc::$DATA .git::$INDEX_ALLOCATION/config .npmrc. .pgpaẞ .g\u{200c}it/config";
    for path in paths
        .split_whitespace()
        .chain([".netrc . ", ".aws /credentials"])
    {
        assert!(
            refusal(workspace.read_text(path)).contains("MCP_DENY_PATHS"),
            "{path}"
        );
    }
    for path in [
        ".gitignore",
        ".github/ci.yml",
        ".cargo/config.toml",
        "environment.rs",
        "notes~1.txt",
        "secrets.rs",
        "12:30.log",
    ] {
        assert!(
            refusal(workspace.read_text(path)).contains("does not exist"),
            "{path}"
        );
    }
    assert!(refusal(maze.workspace("root/.git", &[]).read_text("a.txt")).contains("out of reach"));
}

#[test]
fn the_deny_list_can_be_extended_and_lifted() {
    let maze = Maze::new();
    let workspace = maze.workspace("root", &["./Sub/sub/", " !.env", "/in/a.txt"]);
    assert_eq!(workspace.read_text(".env").unwrap(), "root/.env");
    for path in ["sub/sub/a.txt", "abs/sub/a.txt", "in/a.txt", ".git/a.txt"] {
        assert!(
            refusal(workspace.read_text(path)).contains("out of reach"),
            "{path}"
        );
    }
    assert!(
        maze.workspace("root", &["!*"])
            .read_text(".git/a.txt")
            .is_ok()
    );
}

#[test]
fn the_servers_own_config_cannot_be_written_by_any_route() {
    let maze = Maze::new();
    let (workspace, stop) = (maze.workspace("root", &["!*"]), Stop::default());
    for exists in [false, true] {
        if exists {
            fs::write(maze.top.join("root/sub/own.toml"), "").unwrap();
        }
        for path in [
            "sub/own.toml",
            "in/OWN.toml",
            "toolrack.toml",
            "sub/Toolrack.toml",
        ] {
            assert!(
                refusal(workspace.write_text(path, "", &stop)).contains("own config"),
                "{path}"
            );
        }
    }
}
