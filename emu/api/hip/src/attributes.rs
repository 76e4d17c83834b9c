//! The numbers of `hipDeviceAttribute_t`.

use crate::properties::Properties;

/// `None` if there is no such attribute. Each comment gives a name without its `hipDeviceAttribute`.
pub fn attribute(own: &Properties, number: u32) -> Option<i32> {
    let bytes = |size: usize| size.try_into().unwrap_or(i32::MAX);
    Some(match number {
        2 => 2,                                         // AsyncEngineCount
        3 => own.can_map_host_memory,                   // CanMapHostMemory
        4 => 1,                                         // CanUseHostPointerForRegisteredMem
        5 => own.clock_khz,                             // ClockRate
        8 => own.concurrent_kernels,                    // ConcurrentKernels
        10 => own.cooperative_launch,                   // CooperativeLaunch
        12 => 1,                                        // DeviceOverlap
        19 => own.l2_bytes,                             // L2CacheSize
        23 => own.major,                                // ComputeCapabilityMajor
        24 => own.managed_memory,                       // ManagedMemory
        25 => own.max_threads_per_unit / own.warp_size, // MaxBlocksPerMultiProcessor
        26 => own.max_block[0],                         // MaxBlockDimX
        27 => own.max_block[1],                         // MaxBlockDimY
        28 => own.max_block[2],                         // MaxBlockDimZ
        29 => own.max_grid[0],                          // MaxGridDimX
        30 => own.max_grid[1],                          // MaxGridDimY
        31 => own.max_grid[2],                          // MaxGridDimZ
        56 => own.max_threads_per_block,                // MaxThreadsPerBlock
        57 => own.max_threads_per_unit,                 // MaxThreadsPerMultiProcessor
        58 => bytes(own.max_pitch),                     // MaxPitch
        59 => own.memory_bus_bits,                      // MemoryBusWidth
        60 => own.memory_clock_khz,                     // MemoryClockRate
        61 => own.minor,                                // ComputeCapabilityMinor
        63 => own.units,                                // MultiprocessorCount
        67 => own.pci_bus,                              // PciBusId
        71 => own.registers_per_block,                  // MaxRegistersPerBlock
        72 => own.registers_per_block,                  // MaxRegistersPerMultiprocessor
        74 => bytes(own.shared_bytes_per_block),        // MaxSharedMemoryPerBlock
        75 => bytes(own.shared_bytes_per_block),        // SharedMemPerBlockOptin
        76 => bytes(own.shared_bytes_per_unit),         // SharedMemPerMultiprocessor
        78 => 1,                                        // StreamPrioritiesSupported
        81 => bytes(own.texture_alignment),             // TextureAlignment
        82 => bytes(own.texture_pitch_alignment),       // TexturePitchAlignment
        83 => bytes(own.constant_bytes),                // TotalConstantMemory
        84 => bytes(own.global_bytes),                  // TotalGlobalMem
        85 => 1,                                        // UnifiedAddressing
        87 => own.warp_size,                            // WarpSize
        10000 => own.instruction_clock_khz,             // ClockInstructionRate
        10002 => bytes(own.shared_bytes_per_unit),      // MaxSharedMemoryPerMultiprocessor
        10003 => own.architecture_number,               // GcnArch
        10015 => own.units,                             // PhysicalMultiProcessorCount
        // The others are features that we lack, and their limits.
        _ if number <= 88 || (10_000..=10016).contains(&number) => 0,
        _ => return None,
    })
}
