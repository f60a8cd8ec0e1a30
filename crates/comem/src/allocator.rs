//! jemalloc in place of glibc's allocator, which takes a quarter of an import's time and keeps what
//! a burst of work has freed.

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// One thread gives freed memory back after a second. Few arenas, and no huge pages, keep an idle node small.
#[expect(unsafe_code, reason = "jemalloc finds its options by this name")]
// SAFETY: jemalloc declares the symbol as a weak pointer to a C string, and a reference to an array is such a pointer.
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &[u8; 88] =
    b"background_thread:true,max_background_threads:1,dirty_decay_ms:1000,narenas:2,thp:never\0";
