//! jemalloc in place of glibc's allocator, which takes a quarter of an import's time and keeps what
//! a burst of work has freed.

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// One thread gives freed memory back after a second. Few arenas, no huge pages and small caches keep
/// an idle node small: a thread that sleeps never empties its cache.
#[expect(unsafe_code, reason = "jemalloc finds its options by this name")]
// SAFETY: jemalloc declares the symbol as a weak pointer to a C string, and a reference to an array is such a pointer.
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &[u8; 131] = b"background_thread:true,max_background_threads:1,\
    dirty_decay_ms:1000,narenas:2,thp:never,tcache_max:1024,tcache_nslots_small_max:32\0";
