//! The machine's CPU, memory and disk figures.

use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Result;

/// CPU use averaged over longer than this is no longer "now".
const MAX_SAMPLE_AGE: Duration = Duration::from_secs(5);

/// CPU use is the difference between two samples, so the last one is kept.
static LAST_SAMPLE: Mutex<Option<(System, Instant)>> = Mutex::new(None);

/// The state of the machine.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Stats {
    /// Recent use of all cores together, from 0 to 100.
    pub cpu_used_percent: f64,
    /// The number of logical cores.
    pub cpu_cores: usize,
    /// The load average over 1, 5 and 15 minutes, where the system keeps one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_average_1_5_15_minutes: Option<Vec<f64>>,
    /// The machine's memory.
    pub memory: Space,
    /// The disk that holds the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Space>,
    /// The time since the machine started.
    #[schemars(description = "")]
    pub uptime_seconds: u64,
    /// The CPU time that the server's container may use, if it is limited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_cpu_limit_cores: Option<f64>,
    /// The memory of the server's container, if it is limited. File cache counts as available.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_memory: Option<Space>,
}

/// A capacity and its use.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Space {
    /// The capacity.
    #[schemars(description = "")]
    pub total_bytes: u64,
    /// What is in use.
    #[schemars(description = "")]
    pub used_bytes: u64,
    /// What programs can still take.
    pub available_bytes: u64,
}

impl Space {
    fn new(total_bytes: u64, used_bytes: u64) -> Self {
        Self {
            total_bytes,
            used_bytes,
            available_bytes: total_bytes.saturating_sub(used_bytes),
        }
    }
}

/// Measures the machine, and the disk that holds `folder`. Blocks for 200 ms to sample the CPU,
/// unless a recent call left a sample.
///
/// # Errors
/// The system gives no figures.
pub fn measure(folder: &Path) -> Result<Stats> {
    // Outside the lock, as a network disk can hang.
    let disk = disk(folder);
    let mut last = LAST_SAMPLE.lock().unwrap_or_else(PoisonError::into_inner);
    let system = sample_cpu(&mut last)?;
    system.refresh_memory();
    let total = system.total_memory();
    let load = System::load_average().ok();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    Ok(Stats {
        cpu_used_percent: (f64::from(system.global_cpu_usage()) * 10.0).round() / 10.0,
        cpu_cores: system.cpus().len(),
        load_average_1_5_15_minutes: load.map(|load| vec![load.one, load.five, load.fifteen]),
        memory: Space::new(total, total.saturating_sub(system.available_memory())),
        disk,
        uptime_seconds: System::uptime()?,
        container_cpu_limit_cores: cpu_limit(Path::new("/sys/fs/cgroup"), &groups),
        container_memory: container_memory().filter(|limited| limited.total_bytes < total),
    })
}

fn sample_cpu(last: &mut Option<(System, Instant)>) -> Result<&mut System> {
    let (mut system, mut taken) = match last.take() {
        Some((system, taken)) if taken.elapsed() < MAX_SAMPLE_AGE => (system, taken),
        _ => {
            let (mut system, taken) = (System::new()?, Instant::now());
            system.refresh_cpu_usage();
            std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
            (system, taken)
        }
    };
    if taken.elapsed() >= MINIMUM_CPU_UPDATE_INTERVAL {
        system.refresh_cpu_usage();
        taken = Instant::now();
    }
    Ok(&mut last.insert((system, taken)).0)
}

#[cfg(unix)]
fn disk(folder: &Path) -> Option<Space> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
    Some(Space {
        total_bytes: bytes(disk.f_blocks),
        used_bytes: bytes(disk.f_blocks.saturating_sub(disk.f_bfree)),
        available_bytes: bytes(disk.f_bavail),
    })
}

#[cfg(not(unix))]
fn disk(folder: &Path) -> Option<Space> {
    let folder = std::path::absolute(folder).ok()?;
    let disks = sysinfo::Disks::new_with_refreshed_list().ok()?;
    let holding = disks
        .iter()
        .filter(|disk| folder.starts_with(disk.mount_point()));
    let disk = holding.max_by_key(|disk| disk.mount_point().as_os_str().len())?;
    Some(Space::new(
        disk.total_space(),
        disk.total_space() - disk.available_space(),
    ))
}

fn container_memory() -> Option<Space> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    let limits = system.process(pid)?.cgroup_limits()?;
    Some(Space::new(limits.total_memory, limits.rss))
}

/// The tightest CPU quota on the control `groups` of this process and those above them.
fn cpu_limit(mount: &Path, groups: &str) -> Option<f64> {
    let quota_of = |folder: &Path| {
        let read = |name| fs::read_to_string(folder.join(name)).ok();
        let version_1 = || Some(read("cpu.cfs_quota_us")? + " " + &read("cpu.cfs_period_us")?);
        let text = read("cpu.max").or_else(version_1)?;
        // No limit is spelt `max` or `-1`.
        let mut numbers = text.split_whitespace().map(|word| word.parse::<u32>().ok());
        Some(f64::from(numbers.next()??) / f64::from(numbers.next()??))
    };
    groups
        .lines()
        .filter_map(|line| line.split_once(':')?.1.split_once(":/"))
        .filter(|(controllers, _)| {
            controllers
                .split(',')
                .any(|name| matches!(name, "" | "cpu"))
        })
        .flat_map(|(controllers, group)| {
            let above = Path::new(group).ancestors();
            above.map(move |group| mount.join(controllers).join(group))
        })
        .filter_map(|folder| quota_of(&folder))
        .min_by(f64::total_cmp)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<f64> {
        let mount = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = mount.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        cpu_limit(mount.path(), groups)
    }

    #[test]
    fn the_tightest_quota_above_the_process_is_its_cpu_limit() {
        let files = [
            ("cpu.max", "400000 100000\n"),
            ("pod/cpu.max", "150000 100000\n"),
            ("pod/app/cpu.max", "max 100000\n"),
            ("other/cpu.max", "10000 100000\n"),
        ];
        assert_eq!(limit("0::/pod/app\n", &files), Some(1.5));
        assert_eq!(limit("0::/\n", &[("cpu.max", "max 100000\n")]), None);
    }

    #[test]
    fn a_version_1_quota_is_found_from_inside_a_container() {
        let period = ("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
        let quota = |text| ("cpu,cpuacct/cpu.cfs_quota_us", text);
        let groups = "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n";
        assert_eq!(limit(groups, &[period, quota("50000\n")]), Some(0.5));
        assert_eq!(limit(groups, &[period, quota("-1\n")]), None);
    }
}
