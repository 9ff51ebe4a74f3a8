/* The gradient that reaches each unreduced loss; see ops/loss/loss.h. */
@read T grad_loss
@param real loss_scale, uint grad_loss_is_shared

real loss_gradient(uint at)
{
    return args.loss_scale * load(grad_loss, args.grad_loss_is_shared != 0u ? 0u : at);
}

realv loss_gradients(uint at, uint count)
{
    return args.loss_scale * (args.grad_loss_is_shared != 0u ? splat(load(grad_loss, 0u)) : loadv(grad_loss, at, count));
}
