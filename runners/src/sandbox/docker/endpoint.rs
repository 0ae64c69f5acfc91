//! Finds the engine as the `docker` program would, and then where other engines listen.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::files::decode;

const REPLY_SECONDS: u64 = 120;
const IN_RUNTIME_FOLDER: &[&str] = &["docker.sock", "podman/podman.sock"];
const IN_HOME: &[&str] = &[".docker/run/docker.sock", ".docker/desktop/docker.sock", ".colima/default/docker.sock"];

#[derive(Debug, PartialEq)]
pub(super) struct Endpoint {
    pub host: String,
    /// The folder with a context's certificates.
    certificates: Option<PathBuf>,
}

impl Endpoint {
    /// In the order in which to try them. One that the user has chosen is the only one.
    pub(super) fn all(variable: impl Fn(&str) -> Option<String>) -> Result<Vec<Self>, String> {
        if let Some(host) = variable("DOCKER_HOST") {
            return Ok(vec![Self { host, certificates: None }]);
        }
        let under = |name: &str, paths: &[&str]| {
            let folder = variable(name).map(PathBuf::from);
            folder.iter().flat_map(|folder| paths.iter().map(|path| folder.join(path))).collect::<Vec<_>>()
        };
        let config =
            variable("DOCKER_CONFIG").map(PathBuf::from).or(under("HOME", &[".docker"]).pop()).unwrap_or_default();
        let context = variable("DOCKER_CONTEXT").or_else(|| field(&config.join("config.json"), "/currentContext"));
        if let Some(name) = context.filter(|name| !matches!(name.as_str(), "" | "default")) {
            return Ok(vec![Self::of_context(&config, &name)?]);
        }
        let sockets = [
            vec!["/var/run/docker.sock".into()],
            under("XDG_RUNTIME_DIR", IN_RUNTIME_FOLDER),
            vec!["/run/podman/podman.sock".into()],
            under("HOME", IN_HOME),
        ];
        let present = sockets.into_iter().flatten().filter(|socket| socket.exists());
        Ok(present.map(|socket| Self { host: format!("unix://{}", socket.display()), certificates: None }).collect())
    }

    fn of_context(config: &Path, name: &str) -> Result<Self, String> {
        let id = hex::encode(Sha256::digest(name));
        let host = field(&config.join("contexts/meta").join(&id).join("meta.json"), "/Endpoints/docker/Host");
        Ok(Self {
            host: host.ok_or_else(|| format!("there is no Docker context called {name:?}"))?,
            certificates: Some(config.join("contexts/tls").join(id).join("docker")).filter(|folder| folder.is_dir()),
        })
    }

    pub(super) fn client(&self) -> Result<bollard::Docker, bollard::errors::Error> {
        let Some(folder) = &self.certificates else { return bollard::Docker::connect_with_host(&self.host) };
        let [key, certificate, authority] = ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
        let version = bollard::API_DEFAULT_VERSION;
        bollard::Docker::connect_with_ssl(&self.host, &key, &certificate, &authority, REPLY_SECONDS, version)
    }
}

fn field(file: &Path, pointer: &str) -> Option<String> {
    let document: serde_json::Value = serde_json::from_str(&decode(&std::fs::read(file).ok()?)).ok()?;
    document.pointer(pointer)?.as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_choice_comes_before_the_usual_sockets() {
        let (_scratch, home) = scratch_folder(&[]);
        let hosts = |set: &[(&str, &str)]| {
            let own = [("HOME", home.path().to_str().unwrap()), ("XDG_RUNTIME_DIR", home.path().to_str().unwrap())];
            let variable =
                |name: &str| set.iter().chain(&own).find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
            Endpoint::all(variable).map(|all| all.into_iter().map(|endpoint| endpoint.host).collect::<Vec<_>>())
        };
        home.write("podman/podman.sock", "").unwrap();
        assert!(hosts(&[]).unwrap().contains(&format!("unix://{}/podman/podman.sock", home.path().display())));

        for name in ["desk", "far"] {
            let meta = format!(".docker/contexts/meta/{}/meta.json", hex::encode(Sha256::digest(name)));
            home.write(meta, format!(r#"{{"Endpoints": {{"docker": {{"Host": "ssh://{name}"}}}}}}"#)).unwrap();
        }
        home.write(".docker/config.json", "\u{feff}{\"currentContext\": \"desk\"}").unwrap();
        assert_eq!(hosts(&[]).unwrap(), ["ssh://desk"]);
        assert_eq!(hosts(&[("DOCKER_CONTEXT", "far")]).unwrap(), ["ssh://far"]);
        assert_eq!(hosts(&[("DOCKER_CONTEXT", "far"), ("DOCKER_HOST", "tcp://own")]).unwrap(), ["tcp://own"]);
        assert!(hosts(&[("DOCKER_CONTEXT", "gone")]).unwrap_err().contains("gone"));
    }
}
