//! Makes the server trust our stand-in, whatever a `caBundle` holds, as an operator's injector would.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};
use shakedown_tls::Authority;

use super::object::meta;
use crate::{Api, items};

const BUNDLE: &str = "caBundle";

fn addition() -> Result<Vec<u8>> {
    Ok(format!("\n{}", Authority::shared()?.certificate_pem()).into())
}

/// The bundle that the subject wrote, if ours has been added to this one.
pub fn without_our_authority(bundle: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(bundle).ok()?;
    Some(BASE64_STANDARD.encode(bytes.strip_suffix(&*addition().ok()?)?))
}

/// Adds our authority to each bundle that goes with a Service. With no bundle the server trusts us already.
///
/// Returns whether the object is as it should be.
pub(super) async fn add_our_authority(api: &Api, path: &str, object: &Value) -> Result<bool> {
    let hooks =
        (0..items(&object["webhooks"]).len()).map(|it| format!("/webhooks/{it}/clientConfig"));
    let others = ["/spec", "/spec/conversion/webhook/clientConfig"].map(String::from);
    let mut changed = object.clone();
    for place in hooks.chain(others) {
        let Some(config) = changed.pointer_mut(&place).filter(|it| it["service"].is_object())
        else {
            continue;
        };
        if let Some(bundle) =
            config[BUNDLE].as_str().filter(|it| without_our_authority(it).is_none())
        {
            let both = [BASE64_STANDARD.decode(bundle)?, addition()?].concat();
            config[BUNDLE] = BASE64_STANDARD.encode(both).into();
        }
    }
    if changed == *object {
        return Ok(true);
    }
    let (status, written) = api.send(Method::PUT, path, Some(&changed)).await?;
    if status.is_success() {
        // The field stays the subject's, or its next server-side apply would meet a conflict.
        let owners = &object["metadata"]["managedFields"];
        let metadata = json!({"uid": meta(&written, "uid"), "managedFields": owners});
        api.send(Method::PATCH, path, Some(&json!({"metadata": metadata}))).await?;
    }
    Ok(status != http::StatusCode::CONFLICT)
}
