# Snakemake applies this to every call of this workflow.
# Foredune has its own lock, which is released when its driver exits and so never needs --unlock.
nolock: true
rerun-incomplete: true
