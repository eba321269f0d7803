//! whatsapp-rust as a linked device.

use std::sync::atomic::Ordering;

use serde_json::Value;
use whatsapp_rust::anyhow::Result;
use whatsapp_rust::pair_code::PairCodeOptions;
use whatsapp_rust::prelude::*;
use whatsapp_rust::store::{SqliteStoreConfig, Synchronous};
use whatsapp_rust::transport::TokioWebSocketTransportFactory;

use crate::events::report;
use crate::loopback::Confined;
use crate::measured::{self, Table};
use crate::{Request, calls};

/// Any version will do for the simulator, and naming one stops the client from fetching it.
const VERSION: (u32, u32, u32) = (2, 3000, 1_045_368_834);

pub struct Linked(BotHandle);

impl Linked {
    pub async fn connect(request: &Request) -> Result<Self> {
        let url = request.text("url")?;
        let phone = request.text("phone").ok();
        let by_code = phone.is_some();
        let measured = request.text("measured").ok();
        let (quiet, durable) = (measured.is_some(), measured == Some("durable"));
        let directory = request.text("store")?;
        let mut config = SqliteStoreConfig::default();
        if durable {
            config.synchronous = Synchronous::Full;
        }
        let mut builder = Bot::builder()
            .with_http_client(Confined::to(url)?)
            .with_transport_factory(TokioWebSocketTransportFactory::new().with_url(url))
            .with_version(VERSION)
            .with_backend(SqliteStore::with_config(&format!("{directory}/store.db"), config).await?)
            .on_event(move |event, client| async move {
                if let (true, Event::Messages(batch)) = (quiet, &*event) {
                    measured::count(&batch.messages);
                } else if let Err(error) = report(&event, &client, by_code).await {
                    eprintln!("an event could not be read: {error:#}");
                }
            });
        if !quiet {
            builder = builder.with_event_delivery(EventDelivery::Ordered { capacity: 1 << 16 });
        }
        if durable {
            let table = Table::open(&format!("{directory}/messages.db"))?;
            builder = builder.with_inbound_durability_hook(table);
        }
        if let Some(phone) = phone {
            builder = builder.with_pair_code(PairCodeOptions {
                phone_number: phone.into(),
                ..Default::default()
            });
        }
        Ok(Self(builder.build().await?.spawn()))
    }

    pub async fn stop(self) {
        self.0.shutdown().await;
    }

    pub async fn answer(&self, call: &str, request: &Request) -> Result<Value> {
        if call == "texts" {
            return Ok(measured::TEXTS.load(Ordering::Relaxed).into());
        }
        calls::answer(&self.0.client(), call, request).await
    }
}
