//! The user's registry credentials, as `docker login` stored them.

use bollard::auth::DockerCredentials;
use docker_credential::DockerCredential;
use shakedown_model::registry::Reference;

/// The key under which Docker keeps a login to Docker Hub.
const HUB: &str = "https://index.docker.io/v1/";

/// `None` pulls anonymously.
pub(crate) fn for_image(image: &str) -> Option<DockerCredentials> {
    let host = image.parse::<Reference>().ok()?.host.to_string();
    let server = if host == "docker.io" { HUB.into() } else { host };
    let (username, password, identitytoken) = match docker_credential::get_credential(&server)
        .ok()?
    {
        DockerCredential::UsernamePassword(user, password) => (Some(user), Some(password), None),
        DockerCredential::IdentityToken(token) => (None, None, Some(token)),
    };
    let serveraddress = Some(server);
    Some(DockerCredentials {
        username,
        password,
        identitytoken,
        serveraddress,
        ..Default::default()
    })
}
