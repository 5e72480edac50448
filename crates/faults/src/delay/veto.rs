//! A delay that works by denying a controller's write.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::{Delayed, Holds};
use crate::admission::{Registration, Webhook, WriteUnderReview};
use crate::kind::{Armed, OnCluster};

pub struct Veto<D> {
    holds: Arc<Holds<D>>,
    registration: Registration,
    _webhook: Webhook,
}

impl<D: Delayed> Veto<D> {
    /// Registers a webhook that calls `denies` for each write that matches `rule`.
    pub async fn arm(
        holds: Arc<Holds<D>>,
        rule: Value,
        denies: fn(&Holds<D>, &WriteUnderReview) -> bool,
        on: OnCluster<'_>,
    ) -> Result<Box<dyn Armed>> {
        let for_webhook = holds.clone();
        let webhook =
            Webhook::serve(on.cluster, move |review| !denies(&for_webhook, review)).await?;
        let registration = webhook.register(on.cluster.api(), on.fault, rule).await?;
        Ok(Box::new(Self { holds, registration, _webhook: webhook }))
    }
}

#[async_trait]
impl<D: Delayed> Armed for Veto<D> {
    async fn lift(&self) -> Result<()> {
        self.registration.remove().await?;
        self.holds.lift().await
    }

    fn ensure_healthy(&self) -> Result<()> {
        self.holds.ensure_healthy()
    }
}
