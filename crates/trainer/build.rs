fn main() {
    // A package keeps libtorch beside the binary, and a checkout where `./dev` put it. A RUNPATH, unlike an RPATH,
    // lets LD_LIBRARY_PATH swap in a CUDA build.
    println!("cargo:rustc-link-arg=-Wl,--enable-new-dtags,-rpath,$ORIGIN/../libtorch/torch/lib");
    if let Some(libraries) = std::env::var_os("DEP_TCH_LIBTORCH_LIB").and_then(|path| std::fs::canonicalize(path).ok())
    {
        println!("cargo:rustc-link-arg=-Wl,-rpath,{}", libraries.display());
    }
}
