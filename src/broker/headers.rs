//! Reads AMQP headers and properties: CloudEvents attributes in every producer's style, and our own notes.

use super::topology::text;
use crate::event::task::ATTRIBUTES;
use crate::event::{Transport, Verifier};
use chrono::{DateTime, Utc};
use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable};
use std::collections::BTreeMap;

/// The key that the producer used, on an event that we moved to another queue.
const ROUTING_KEY: &str = "umpired-routing-key";
/// When a dependency was first found to be down, in seconds since 1970.
const FIRST_OUTAGE: &str = "umpired-first-outage";
/// Weakest first: a later form wins.
const PREFIXES: [&str; 5] = ["", "ce-", "ce_", "cloudevents_", "cloudevents:"];

pub fn transport(delivery: &Delivery, verifier: Option<Verifier>) -> Transport {
    let properties = &delivery.properties;
    let from_properties = [
        ("id", properties.message_id()),
        ("type", properties.kind()),
        ("source", properties.app_id()),
        ("correlationid", properties.correlation_id()),
    ];
    let mut attributes: BTreeMap<String, String> = from_properties
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value.as_ref()?.to_string())))
        .collect();
    let mut from_headers = Vec::new();
    for (key, value) in properties.headers().iter().flat_map(FieldTable::inner) {
        let key = key.as_str().to_ascii_lowercase();
        let attribute = |(rank, prefix): (usize, &&str)| {
            Some((rank, *ATTRIBUTES.iter().find(|name| key.strip_prefix(prefix) == Some(name))?))
        };
        from_headers.extend(PREFIXES.iter().enumerate().find_map(attribute).zip(as_text(value)));
    }
    from_headers.sort();
    attributes.extend(from_headers.into_iter().map(|((_, name), value)| (name.to_owned(), value)));
    let routing_key = header(properties, ROUTING_KEY).unwrap_or_else(|| delivery.routing_key.to_string());
    Transport { routing_key, attributes, verifier, local_folder: None }
}

pub fn header(properties: &BasicProperties, name: &str) -> Option<String> {
    as_text(properties.headers().as_ref()?.inner().get(name)?)
}

pub fn number(properties: &BasicProperties, name: &str) -> Option<i64> {
    header(properties, name)?.parse().ok()
}

/// When the producer, or the broker's timestamp interceptor, says that it was sent.
pub fn sent_at(delivery: &Delivery, stated: Option<&str>) -> Option<DateTime<Utc>> {
    let properties = &delivery.properties;
    let stamped = number(properties, "timestamp_in_ms").and_then(DateTime::from_timestamp_millis);
    stamped.or_else(|| stated?.parse().ok()).or_else(|| DateTime::from_timestamp((*properties.timestamp())? as i64, 0))
}

/// How often the broker has taken this event back from a worker.
pub fn returns(delivery: &Delivery) -> i64 {
    if delivery.redelivered { number(&delivery.properties, "x-delivery-count").unwrap_or(1) } else { 0 }
}

pub fn first_outage(delivery: &Delivery) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(number(&delivery.properties, FIRST_OUTAGE)?, 0)
}

/// The properties for moving an event to another of our queues. What the broker added or would act
/// on again is left behind: counts, deaths, copies, the expiry and the validated user.
pub(super) fn for_moving(delivery: &Delivery, first_outage: Option<DateTime<Utc>>) -> BasicProperties {
    let old = &delivery.properties;
    let is_kept = |key: &str| {
        let is_the_brokers =
            key.contains("-death") || matches!(key, "x-delivery-count" | "x-acquired-count" | "CC" | "BCC");
        !is_the_brokers && key != FIRST_OUTAGE
    };
    let mut headers = FieldTable::default();
    headers.insert(ROUTING_KEY.into(), text(&delivery.routing_key));
    for (key, value) in old.headers().iter().flat_map(FieldTable::inner).filter(|(key, _)| is_kept(key.as_str())) {
        headers.insert(key.clone(), value.clone());
    }
    if let Some(time) = first_outage {
        headers.insert(FIRST_OUTAGE.into(), AMQPValue::LongLongInt(time.timestamp()));
    }
    let mut new = BasicProperties::default().with_delivery_mode(2).with_headers(headers);
    let copies: [(_, fn(_, _) -> _); 6] = [
        (old.content_type(), BasicProperties::with_content_type),
        (old.message_id(), BasicProperties::with_message_id),
        (old.kind(), BasicProperties::with_type),
        (old.app_id(), BasicProperties::with_app_id),
        (old.correlation_id(), BasicProperties::with_correlation_id),
        (old.reply_to(), BasicProperties::with_reply_to),
    ];
    for (value, set) in copies {
        if let Some(value) = value {
            new = set(new, value.clone());
        }
    }
    match old.timestamp() {
        Some(time) => new.with_timestamp(*time),
        None => new,
    }
}

fn as_text(value: &AMQPValue) -> Option<String> {
    Some(match value {
        AMQPValue::LongString(text) => String::from_utf8_lossy(text.as_bytes()).into_owned(),
        AMQPValue::ByteArray(bytes) => String::from_utf8_lossy(bytes.as_slice()).into_owned(),
        AMQPValue::ShortString(text) => text.to_string(),
        AMQPValue::ShortShortInt(number) => number.to_string(),
        AMQPValue::ShortShortUInt(number) => number.to_string(),
        AMQPValue::ShortInt(number) => number.to_string(),
        AMQPValue::ShortUInt(number) => number.to_string(),
        AMQPValue::LongInt(number) => number.to_string(),
        AMQPValue::LongUInt(number) => number.to_string(),
        AMQPValue::LongLongInt(number) => number.to_string(),
        _ => return None,
    })
}
