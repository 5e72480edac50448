//! How to use Shakedown from a test of your own: start a cluster, arm a fault, run your code, snapshot.

use anyhow::Result;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use serde_json::json;
use shakedown_runner::{CrdDelay, Fault, Harness, Verdict, World, WorldSpec};

/// The code under test. It looks its new kind up at once, which works on a fast server.
async fn install(client: kube::Client) -> Result<()> {
    let crds = ApiResource::from_gvk(&GroupVersionKind::gvk(
        "apiextensions.k8s.io",
        "v1",
        "CustomResourceDefinition",
    ));
    let crd = DynamicObject::new("widgets.example.io", &crds).data(json!({"spec": {
        "group": "example.io",
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}],
    }}));
    Api::all_with(client.clone(), &crds).create(&Default::default(), &crd).await?;

    let found =
        kube::discovery::pinned_kind(&client, &GroupVersionKind::gvk("example.io", "v1", "Widget"))
            .await;
    let (widgets, _) =
        found.map_err(|_| anyhow::anyhow!("the server does not know the kind Widget"))?;
    Api::all_with(client, &widgets)
        .create(&Default::default(), &DynamicObject::new("first", &widgets))
        .await?;
    Ok(())
}

/// Runs the code without the fault and with it, and gives the verdict.
#[tokio::test]
async fn judged_against_a_control() -> Result<()> {
    let harness = Harness::open()?;
    let spec = WorldSpec::default().tool("kubernetes", "1.34.3");
    let faults = [Fault::CrdDelay(CrdDelay::default())];
    let outcome =
        harness.judge(&spec, &faults, async |world| install(world.client().await?).await).await?;

    assert_eq!(outcome.verdict, Verdict::Exposed);
    insta::assert_snapshot!(outcome.to_yaml());
    harness.stop().await
}

/// One world, with each move in your own hands.
#[tokio::test]
async fn step_by_step() -> Result<()> {
    let harness = Harness::open()?;
    let world = World::start(&harness, &WorldSpec::default().tool("kubectl", "1.34.3")).await?;
    let get_widgets = world.command("kubectl").args(["get", "widgets"]);

    world.arm(&Fault::CrdDelay(CrdDelay::default())).await?;
    assert!(install(world.client().await?).await.is_err());
    assert!(!get_widgets.output().await?.succeeded());

    world.lift().await?;
    get_widgets.checked().await?;
    world.stop(&harness).await?;
    harness.stop().await
}
