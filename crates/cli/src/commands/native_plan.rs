//! `recanon native-plan`: compiles for `@recanon.native`.

use std::io::{stdin, stdout};

use recanon_service::Server;

use crate::{Status, compilers};

pub(crate) fn run() -> anyhow::Result<Status> {
    let cache = compilers::cache()?;
    let mut server =
        Server::new(|target, architecture: &str| compilers::open(target, architecture, cache.clone()));
    server.serve(stdin().lock(), stdout())?;
    Ok(Status::Clean)
}
