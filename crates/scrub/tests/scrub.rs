//! What is taken out of a text, and what stays.

use recanon_scrub::Scrubber;

fn scrubbed(text: &str) -> String {
    let mut scrubber = Scrubber::default();
    scrubber.learn(text);
    scrubber.scrub(text)
}

#[test]
fn paths_and_names_go() {
    for (text, expected) in [
        (r#"File "/home/ada/p/train.py", line 3"#, r#"File "train.py", line 3"#),
        (r#"loc("/mnt/lab/k.py":11:4)"#, r#"loc("k.py":11:4)"#),
        ("/opt/env/lib/python3.12/site-packages/torch/fx/node.py:7", "torch/fx/node.py:7"),
        ("g++ -I/srv/a/include -L/srv/b/lib -Wl,-rpath,/srv/c/d", "g++ -Iinclude -Llib -Wl,-rpath,d"),
        ("PATH=/srv/a/bin:/home/ada:/root", "PATH=bin:~:~"),
        ("in /Users/ada/My Old Work/k.py and /srv/x.py.", "in k.py and x.py."),
        (r"C:\Users\Ada King\w\k.py, D:\\w\\k.py, E:/w/k.py", "k.py, k.py, k.py"),
        (r#"c"/home/j\C3\B6rg/w/k.py\00""#, r#"c"k.py\00""#),
        ("/home/jörg/größe/k.py by jörg", "k.py by USER"),
        (r"failed:\n/srv/w/k.py", r"failed:\nk.py"),
        ("file:///srv/w/k.py ~/w/k.py ../../home/ada/w/k.py", "file://k.py k.py ../../k.py"),
        ("\"/workspace\"", "\"workspace\""),
        ("cannot make /tmp/torchinductor_ada", "cannot make torchinductor_USER"),
        ("ada@box7.lab.example:/home/ada/k.py: adam", "USER@HOST:k.py: adam"),
        ("dedicated_log_triton_trace_ada_rank_0_pid_1_host_box7_.ndjson", {
            "dedicated_log_triton_trace_USER_rank_0_pid_1_host_HOST_.ndjson"
        }),
    ] {
        assert_eq!(scrubbed(text), expected);
        assert_eq!(scrubbed(expected), expected);
    }
}

#[test]
fn code_and_relative_paths_stay() {
    for text in [
        "y = a / b // c + (a)/b/c + x[0]/n/2 + a /b",
        "// .loc 1 2\n/* a/b */ </b></script>",
        "hf/train/bert ./a/b ../a/b 3 GB/s",
        "see https://pytorch.org/docs/stable/x.html",
        "/ // \\ '/'",
    ] {
        assert_eq!(scrubbed(text), text);
    }
    assert_eq!(scrubbed("tl.max(x) # /home/max/k.py"), "tl.max(x) # k.py");
}

#[test]
fn a_path_is_personal_if_it_tells_whose_it_is() {
    let scrubber = Scrubber::default();
    for path in ["/home/user/r", "/root/r", "../../home/ada/r", "/nfs/users/ada", "/tmp/pytest-of-ada/r"] {
        assert!(scrubber.is_personal(path), "{path}");
    }
    for path in ["repros/canonical", "/srv/corpora/root/r"] {
        assert!(!scrubber.is_personal(path), "{path}");
    }
}
