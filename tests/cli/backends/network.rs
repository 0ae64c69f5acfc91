//! A company's proxy and certificates.

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::stand_in::{Api, Ending};
use crate::support::Repo;

const OPTIONS: &str = "--write-only --persona spec --breaker anthropic:one";

#[tokio::test]
async fn requests_go_through_the_proxy() {
    let (repo, proxy, server) = (Repo::with_regression(), MockServer::start().await, MockServer::start().await);
    Api::Anthropic.expect(&proxy, Api::Anthropic.reply(Ending::Finished)).await;
    let mut command = repo.command(OPTIONS);
    command.envs(Api::Anthropic.variables(&server.uri())).env_remove("NO_PROXY").env_remove("no_proxy");
    repo.run(command.env("HTTP_PROXY", proxy.uri())).exits(0);
    assert!(server.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_key_does_not_follow_a_redirect_to_another_server() {
    let (repo, server, other) = (Repo::with_regression(), MockServer::start().await, MockServer::start().await);
    Mock::given(any())
        .respond_with(ResponseTemplate::new(307).insert_header("location", other.uri()))
        .mount(&server)
        .await;
    repo.run(repo.command(OPTIONS).envs(Api::Anthropic.variables(&server.uri()))).exits(4).says("307");
    assert!(other.received_requests().await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_certificate_is_trusted_once_it_is_named() {
    let (repo, server) = (Repo::with_regression(), MockServer::start().await);
    Api::Anthropic.expect(&server, Api::Anthropic.reply(Ending::Finished)).await;
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    repo.write("../company.pem", own.cert.pem());
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.into()], own.signing_key.into());
    let (acceptor, listener) =
        (TlsAcceptor::from(Arc::new(config.unwrap())), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (address, behind) = (format!("https://{}", listener.local_addr().unwrap()), *server.address());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            if let Ok(mut client) = acceptor.accept(client).await {
                let _ =
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(behind).await.unwrap()).await;
            }
        }
    });
    let mut command = repo.command(OPTIONS);
    repo.run(command.envs(Api::Anthropic.variables(&address))).exits(4).says("SSL_CERT_FILE");
    repo.run(command.env("SSL_CERT_FILE", repo.beside("company.pem"))).exits(0);
}
