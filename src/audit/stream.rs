//! Replays the audit stream. Each verdict in it must be its record's, byte for byte, and each task must have a record.

use super::replay::{Likeness, Replayed, Replayer, afresh};
use super::sources::{History, Sink};
use crate::broker::stream::{Entry, Stream};
use crate::broker::{self, Lane, headers};
use crate::engine::{Engine, off_thread, record_id};
use crate::event::verdict::{TaskRef, UNKNOWN_VERIFIER};
use crate::event::{Message, Record, VerdictEvent, Verifier};
use crate::store::Filter;
use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use lapin::Connection;
use rayon::prelude::*;
use serde::Deserialize;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// A verdict reaches the stream a little after the time in its record, or long after in an outage.
const LATE_VERDICTS: Duration = Duration::from_secs(3600);
const CLOCK_SKEW: Duration = Duration::from_secs(60);
/// Ample for a worker to answer an event that needs no evidence.
const QUICK_ANSWER: Duration = Duration::from_secs(2);

/// The part of the stream to read.
pub struct Reading<'a> {
    settings: &'a broker::Settings,
    connection: &'a Connection,
    stream: Stream<'a>,
    engine: Arc<Engine>,
    filter: Filter,
    pub offsets: Range<i64>,
    tasks: Range<i64>,
    /// The oldest offset that the stream holds, where the range asked for starts before it.
    pub trimmed_to: Option<i64>,
}

struct SeenTask {
    offset: i64,
    key: String,
    name: TaskRef,
    verifier: Option<Verifier>,
}

struct SeenVerdict {
    id: String,
    revision: u32,
    task: TaskRef,
    bytes: Vec<u8>,
}

/// As much of a verdict event as finds its record.
#[derive(Deserialize)]
struct Head {
    id: String,
    data: HeadData,
}

#[derive(Deserialize)]
struct HeadData {
    task: TaskRef,
    record: crate::event::verdict::RecordRef,
}

impl<'a> Reading<'a> {
    pub async fn locate(
        settings: &'a broker::Settings,
        connection: &'a Connection,
        engine: Arc<Engine>,
        filter: Filter,
        offset: Option<i64>,
    ) -> Result<Self, broker::Error> {
        let stream = Stream::open(settings, connection).await?;
        let at = async |time: Option<DateTime<Utc>>, otherwise| match time {
            Some(time) => stream.offset_at(time).await,
            None => Ok(otherwise),
        };
        let oldest = stream.offset_at(DateTime::UNIX_EPOCH).await?;
        let wanted = offset.unwrap_or(0).max(oldest);
        let start = at(filter.since.map(|since| since - CLOCK_SKEW), 0).await?.max(wanted);
        let offsets = start..at(filter.until.map(|until| until + LATE_VERDICTS), stream.end).await?;
        let tasks = at(filter.since, 0).await?..at(filter.until, stream.end).await?;
        let is_trimmed = oldest > offset.unwrap_or(0) && tasks.start <= oldest;
        Ok(Self {
            settings,
            connection,
            stream,
            engine,
            filter,
            offsets,
            tasks,
            trimmed_to: is_trimmed.then_some(oldest),
        })
    }

    /// Gives the number of tasks that a queue is still working on.
    pub async fn replay(&self, history: &History, sink: Sink<'_>) -> anyhow::Result<usize> {
        let (mut unrecorded, mut unbacked) = (Vec::new(), Vec::new());
        let mut reader = self.stream.read(self.offsets.clone()).await?;
        let pages = stream::try_unfold(&mut reader, async |reader| Ok(reader.page().await?.map(|page| (page, reader))));
        {
            let mut checked = std::pin::pin!(pages.map_ok(|page| self.check(history, page)).try_buffered(3));
            while let Some((replayed, tasks, verdicts)) = checked.try_next().await? {
                replayed.into_iter().try_for_each(&mut *sink)?;
                unrecorded.extend(tasks);
                unbacked.extend(verdicts);
            }
        }
        reader.close().await;
        self.account_for(history, unrecorded, unbacked, sink).await
    }

    /// Also gives the tasks and the verdicts that have no record.
    async fn check(
        &self,
        history: &History,
        page: Vec<Entry>,
    ) -> anyhow::Result<(Vec<Replayed>, Vec<SeenTask>, Vec<SeenVerdict>)> {
        let (verdicts, tasks) = self.sort(page);
        let engine = self.engine.clone();
        let (mut tasks, verdicts): (Vec<SeenTask>, Vec<SeenVerdict>) = off_thread(move || {
            let tasks = tasks.par_iter().map(|(offset, message)| SeenTask::read(&engine, *offset, message));
            (tasks.collect(), verdicts.into_par_iter().map(SeenVerdict::read).collect())
        })
        .await?;
        tasks.retain(|task| self.admits(task.verifier));
        let ids: Vec<&str> = verdicts.iter().map(|verdict| &*verdict.id).collect();
        let stored = history.store.revisions(&ids).await?;
        let known: HashSet<&str> = stored.iter().map(|record| &*record.task_key).collect();
        tasks.retain(|task| !known.contains(&*task.key));
        let tasks = without_record(history, tasks).await?;

        let stored: HashMap<_, _> = stored.iter().map(|record| ((&*record.id, record.revision), record)).collect();
        let (mut to_replay, mut forged, mut unbacked) = (Vec::new(), Vec::new(), Vec::new());
        for verdict in verdicts {
            match stored.get(&(&*verdict.id, verdict.revision)) {
                Some(record) if record.verdict != verdict.bytes => forged.push(verdict.beside(record)),
                Some(record) if record.revision == 1 && self.filter.spans(record.recorded_at) => {
                    to_replay.push((*record).clone())
                }
                Some(_) => {}
                None => unbacked.push(verdict),
            }
        }
        forged.extend(history.replay(to_replay).await?);
        Ok((forged, tasks, unbacked))
    }

    async fn account_for(
        &self,
        history: &History,
        mut tasks: Vec<SeenTask>,
        verdicts: Vec<SeenVerdict>,
        sink: Sink<'_>,
    ) -> anyhow::Result<usize> {
        let named: HashSet<TaskRef> = tasks.iter().map(|task| task.name.clone()).collect();
        let keys: HashSet<String> = tasks.iter().map(|task| task.key.clone()).collect();
        let (mut answered_keys, mut answered_names) = (HashSet::new(), HashSet::new());
        for verdict in verdicts {
            let is_of_a_task = keys.contains(&verdict.id) || named.contains(&verdict.task);
            let result = if is_of_a_task { Likeness::Missing } else { Likeness::Mismatch };
            let cause = "this verdict was published, but the store has no such record";
            sink(Replayed::alone(result, &verdict.id, &verdict.bytes, cause))?;
            match keys.contains(&verdict.id) {
                true => answered_keys.insert(verdict.id),
                false => answered_names.insert(verdict.task),
            };
        }
        tasks.retain(|task| !answered_keys.contains(&task.key) && !answered_names.contains(&task.name));
        let (waiting, idle) = self.split_by_queue(tasks).await?;
        if !idle.is_empty() {
            tokio::time::sleep(QUICK_ANSWER).await;
        }
        without_record(history, idle).await?.into_iter().try_for_each(|task| sink(task.missing()))?;
        Ok(waiting)
    }

    /// Verifies each task afresh and compares with the verdict that followed it. It needs no store.
    pub async fn rerun(&self, replayer: &Replayer, sink: Sink<'_>) -> anyhow::Result<usize> {
        let mut open: HashMap<TaskRef, VecDeque<(SeenTask, Message)>> = HashMap::new();
        let mut reader = self.stream.read(self.offsets.clone()).await?;
        while let Some(page) = reader.page().await? {
            let (verdicts, tasks) = self.sort(page);
            for (offset, message) in tasks {
                let task = SeenTask::read(&self.engine, offset, &message);
                if self.admits(task.verifier) {
                    open.entry(task.name.clone()).or_default().push_back((task, message));
                }
            }
            let mut pairs = Vec::new();
            for verdict in verdicts.iter().filter_map(|bytes| serde_json::from_slice::<VerdictEvent>(bytes).ok()) {
                let Some(tasks) = open.get_mut(&verdict.data.task).filter(|_| verdict.data.overruled.is_none()) else {
                    continue;
                };
                let is_its_verifier = |task: &SeenTask| task.verifier == Verifier::named_by(&verdict.data.verifier);
                let by_key = tasks.iter().position(|(task, _)| task.key == verdict.id);
                let place = by_key.or_else(|| tasks.iter().position(|(task, _)| is_its_verifier(task)));
                let found = place.and_then(|place| tasks.remove(place));
                if tasks.is_empty() {
                    open.remove(&verdict.data.task);
                }
                pairs.extend(found.map(|(_, message)| (message, verdict.data)));
            }
            let rerun = async |(message, was)| afresh(&replayer.engine, message).await.map(|now| (was, now));
            let mut reruns = stream::iter(pairs).map(rerun).buffered(rayon::current_num_threads());
            while let Some((was, now)) = reruns.try_next().await? {
                sink(Replayed::comparing(&was, &now))?;
            }
        }
        reader.close().await;
        let (waiting, idle) = self.split_by_queue(open.into_values().flatten().map(|(task, _)| task).collect()).await?;
        let answered = if idle.is_empty() { HashSet::new() } else { self.answered_since().await? };
        let (answering, lost): (Vec<_>, Vec<_>) = idle.into_iter().partition(|task| answered.contains(&task.name));
        lost.into_iter().try_for_each(|task| sink(task.missing()))?;
        Ok(waiting + answering.len())
    }

    /// The tasks whose verdicts came after the part that was read.
    async fn answered_since(&self) -> Result<HashSet<TaskRef>, broker::Error> {
        tokio::time::sleep(QUICK_ANSWER).await;
        let (stream, mut answered) = (Stream::open(self.settings, self.connection).await?, HashSet::new());
        let mut reader = stream.read(self.offsets.end..stream.end).await?;
        while let Some(page) = reader.page().await? {
            answered.extend(self.sort(page).0.into_iter().map(|bytes| SeenVerdict::read(bytes).task));
        }
        reader.close().await;
        Ok(answered)
    }

    /// The bodies of verdicts, and the tasks with their offsets.
    fn sort(&self, page: Vec<Entry>) -> (Vec<Vec<u8>>, Vec<(i64, Message)>) {
        let exchange = self.settings.name("verdicts");
        let (mut verdicts, mut tasks) = (Vec::new(), Vec::new());
        for Entry { offset, delivery } in page {
            if delivery.exchange == exchange {
                let verifier = delivery.routing_key.as_str().split('.').nth(2);
                verdicts.extend(self.admits(verifier.and_then(Verifier::named_by)).then_some(delivery.data));
            } else if self.tasks.contains(&offset) {
                let transport = headers::transport(&delivery, self.settings.source_of(&delivery));
                tasks.push((offset, Message { body: delivery.data, transport }));
            }
        }
        (verdicts, tasks)
    }

    fn admits(&self, verifier: Option<Verifier>) -> bool {
        self.filter.verifier.as_ref().is_none_or(|name| name == verifier.map_or(UNKNOWN_VERIFIER, Verifier::name))
    }

    /// Counts the tasks that may still be on their way, and gives the rest. AMQP does not say what a worker
    /// holds, so on a slow lane with a consumer, any task within its deadline may be.
    async fn split_by_queue(&self, mut tasks: Vec<SeenTask>) -> Result<(usize, Vec<SeenTask>), broker::Error> {
        if tasks.is_empty() {
            return Ok((0, tasks));
        }
        let recent = self.stream.offset_at(Utc::now() - self.engine.settings.limits.deadline).await?;
        let channel = self.connection.create_channel().await?;
        let mut delayed = self.settings.depth(&channel, self.settings.name("tasks.delay")).await?.waiting;
        let mut queues = HashMap::new();
        for lane in Lane::all() {
            queues.insert(lane.verifier(), self.settings.depth(&channel, self.settings.queue(lane)).await?);
        }
        // Each waiting event accounts for one task, the newest first.
        tasks.sort_by_key(|task| std::cmp::Reverse(task.offset));
        let claim = |waiting: &mut u32| waiting.checked_sub(1).inspect(|left| *waiting = *left).is_some();
        let is_on_its_way = |task: &SeenTask| {
            let is_slow = task.verifier.is_some_and(|it| it != Verifier::Dispatch);
            is_slow && task.offset >= recent && queues[&task.verifier].consumers > 0
                || [task.verifier, None]
                    .iter()
                    .any(|lane| queues.get_mut(lane).is_some_and(|it| claim(&mut it.waiting)))
                || is_slow && claim(&mut delayed)
        };
        let (waiting, idle): (Vec<_>, Vec<_>) = tasks.into_iter().partition(is_on_its_way);
        Ok((waiting.len(), idle))
    }
}

async fn without_record(history: &History, mut tasks: Vec<SeenTask>) -> anyhow::Result<Vec<SeenTask>> {
    let recorded = history.store.recorded_tasks(&tasks.iter().map(|task| &*task.key).collect::<Vec<_>>()).await?;
    tasks.retain(|task| !recorded.contains(&task.key));
    Ok(tasks)
}

impl SeenTask {
    fn read(engine: &Engine, offset: i64, message: &Message) -> Self {
        let task = engine.decider.read(message);
        Self { offset, key: record_id(task.key()), name: task.name(), verifier: task.verifier }
    }

    fn missing(self) -> Replayed {
        let cause = format!("the task at offset {} has no verdict, and no queue is working on it", self.offset);
        Replayed { record: None, task: self.name, result: Likeness::Missing, was: None, now: None, cause: Some(cause) }
    }
}

impl SeenVerdict {
    fn read(bytes: Vec<u8>) -> Self {
        match serde_json::from_slice::<Head>(&bytes) {
            Ok(Head { id, data }) => Self { id, revision: data.record.revision, task: data.task, bytes },
            Err(_) => {
                let loose = serde_json::from_slice::<serde_json::Value>(&bytes).unwrap_or_default();
                let id = loose["id"].as_str().unwrap_or("(no id)").into();
                Self { id, revision: 1, task: TaskRef { source: None, id: Some("(unreadable)".into()) }, bytes }
            }
        }
    }

    /// `was` is the record's verdict, and `now` the one in the stream.
    fn beside(&self, record: &Record) -> Replayed {
        let cause = "the verdict in the stream differs from the record";
        let published = Replayed::alone(Likeness::Mismatch, &self.id, &self.bytes, cause);
        Replayed { now: published.was, ..Replayed::alone(Likeness::Mismatch, &self.id, &record.verdict, cause) }
    }
}
