use super::*;

fn memory(shared_memory: bool) -> Memory {
    Memory::new(&Config { shared_memory, ..Config::default() }).unwrap()
}

fn read(memory: &Memory, address: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    memory.read(address, &mut bytes).unwrap();
    bytes
}

#[test]
fn allocations_keep_their_bytes_whichever_region_they_are_in() {
    for memory in [memory(false), memory(true)] {
        let sizes = (0..100).map(|number| [1, 70_000, 3 << 20, 20 << 20][number % 4]);
        let mut last_bytes = Vec::new();
        for (size, value) in sizes.zip(1..) {
            let address = memory.alloc(size, "bytes").unwrap();
            memory.write(address + size - 1, &[value]).unwrap();
            if value % 3 == 0 {
                memory.free(address).unwrap();
            } else {
                last_bytes.push((address + size - 1, value));
            }
        }
        for (address, value) in last_bytes {
            assert_eq!(read(&memory, address, 1), [value]);
        }
    }
}

#[test]
fn shared_bytes_are_in_the_file_at_their_distance_from_the_base() {
    use std::os::unix::fs::FileExt;

    let memory = memory(true);
    memory.alloc(100 << 20, "an earlier allocation").unwrap();
    let address = memory.alloc(3, "bytes").unwrap();
    memory.write(address, &[1, 2, 3]).unwrap();
    let file = File::from(memory.fd().unwrap().try_clone_to_owned().unwrap());
    let mut bytes = [0; 3];
    file.read_exact_at(&mut bytes, address - memory.base()).unwrap();
    assert_eq!(bytes, [1, 2, 3]);
}

#[test]
fn a_sparse_allocation_is_filler_but_for_its_pieces() {
    const FAR: u64 = 1 << 40;
    let memory = memory(false);
    let pieces = [FAR + 2..FAR + 4, 0..1, FAR..FAR + 2, FAR + 5..FAR + 6];
    let start = memory.alloc_sparse(2 * FAR, &pieces, 9, "a huge matrix").unwrap();
    assert_eq!(memory.used(), 0);
    memory.write(start + FAR + 1, &[1, 2, 3]).unwrap();
    memory.write(start + FAR + 5, &[4]).unwrap();
    assert_eq!(read(&memory, start + FAR - 1, 8), [9, 9, 1, 2, 3, 9, 4, 9]);

    let refusal = memory.write(start + FAR + 3, &[0; 2]).unwrap_err().to_string();
    assert!(refusal.contains("byte 1099511627779 of a huge matrix"), "{refusal}");
    assert!(memory.read(start + 2 * FAR - 1, &mut [0; 2]).is_err());
    assert!(memory.alloc_sparse(8, &[0..1, 7..9], 0, "a short matrix").is_err());

    // Ordinary allocations go on where they were.
    assert!(memory.alloc(1, "a byte").unwrap() < memory.base() + memory.size());
    memory.free(start).unwrap();
    assert_eq!(memory.used(), 1);
}

#[test]
fn a_launch_reaches_what_is_allocated_while_it_runs() {
    let memory = memory(false);
    let held = memory.hold();
    let slab = memory.alloc(2 << 20, "a slab").unwrap();
    assert!(slab.is_multiple_of(2 << 20));
    held.view().span(slab, 2).unwrap().write(&[1, 2]);
    assert_eq!(read(&memory, slab, 2), [1, 2]);
    memory.free(slab).unwrap();
    assert!(held.view().span(slab, 2).is_none());
}

#[test]
fn each_gpu_has_its_own_capacity_and_reaches_another_only_with_peer_access() {
    let gpus = Memory::several(&Config { memory_bytes: 100, ..Config::default() }, 2).unwrap();
    let addresses = [0, 1].map(|gpu| gpus[gpu].alloc(100, "bytes").unwrap());
    let pinned = gpus[1].alloc_host(100, "pinned bytes").unwrap();
    assert!(gpus[0].alloc(1, "a byte").is_err());

    let reaches = |gpu: usize, address| gpus[gpu].hold().view().span(address, 1).is_some();
    assert!(reaches(0, addresses[0]) && reaches(0, pinned) && !reaches(0, addresses[1]));
    let why = gpus[0].hold().view().describe_stray(addresses[1], 1);
    assert_eq!(why, "is in bytes of GPU 1, and GPU 0 has no peer access");
    gpus[0].set_peer_access(1, true);
    assert!(reaches(0, addresses[1]) && !reaches(1, addresses[0]));
    gpus[0].set_peer_access(1, false);
    assert!(!reaches(0, addresses[1]));
}

#[test]
fn an_alias_has_the_bytes_of_its_target_and_bounds_of_its_own() {
    const HOST: u64 = 0x7000_0000_0000;
    let memory = memory(false);
    let target = memory.alloc_host(8, "a copy").unwrap();
    memory.alias(HOST..HOST + 4, target + 2, "registered memory").unwrap();
    memory.write(HOST + 1, &[7]).unwrap();
    assert_eq!(read(&memory, target + 3, 1), [7]);
    assert!(memory.write(HOST + 4, &[7]).is_err());

    let device = memory.alloc(8, "device memory").unwrap();
    for (range, target) in [
        (HOST - 1..HOST + 1, target),
        (device + 8..device + 9, target),
        (HOST + 4..HOST + 13, target),
        (HOST + 4..HOST + 5, device),
    ] {
        assert!(memory.alias(range, target, "another").is_err());
    }
    memory.free(HOST).unwrap();
    assert_eq!(read(&memory, target + 3, 1), [7]);
}
