//! Gives each Service of the type LoadBalancer an address.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::object::path_of;
use super::state::{Simulation, Tended};

impl Simulation {
    pub(super) async fn tend_service(&self, service: &Value) -> Result<Tended> {
        let has_address = !service["status"]["loadBalancer"]["ingress"].is_null();
        if service["spec"]["type"] != "LoadBalancer" || has_address {
            return Ok(Tended::Steady);
        }
        let address = format!("198.51.100.{}", self.address_of(service).1);
        let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}});
        self.change(Method::PATCH, &format!("{}/status", path_of("services", service)), status)
            .await
    }
}
