/* Reading a vector of channels from an image's pixels, in either layout. */
@include lib/lines.inc
@include resize/sampling.inc
@read T x
@param Divisor image_inner, Divisor output_inner

uint channels_start(uint point, uint channel)
{
    return line_element(first_pixel_of_image(point), channel, args.image_inner);
}

/* Zeros outside the image. They are still multiplied, so that a NaN weight shows. */
realv load_channels(uint start, uint pixel, uint channel)
{
    uint stride = args.image_inner.value;
    return pixel == OUTSIDE ? splat(0.0) : load_strided(x, start + pixel * (stride == 1u ? args.line_width : 1u), stride, args.line_width - channel);
}
