"""Number formatting for reports, figures and summaries."""


def format_percent(fraction: float) -> str:
    digits = int(0.995 <= fraction < 1)  # avoids rounding up to 100 %
    return f"{100 * fraction:.{digits}f} %"
