//! Tries every point, as many at once as there is room for.

use futures::StreamExt;
use futures::stream::FuturesUnordered;

/// Starts each of `points` in turn once its `weight` fits into `room`. The results keep that order.
pub async fn scan<P, F: Future>(
    points: Vec<P>,
    room: usize,
    weight: impl Fn(&P) -> usize,
    try_point: impl Fn(P) -> F,
) -> Vec<F::Output> {
    let mut waiting = points.into_iter().enumerate().peekable();
    let mut running = FuturesUnordered::new();
    let mut load = 0;
    let mut results = Vec::new();
    loop {
        while let Some((position, point)) =
            waiting.next_if(|(_, item)| load == 0 || load + weight(item) <= room)
        {
            let weight = weight(&point);
            load += weight;
            let trying = Box::pin(try_point(point));
            running.push(async move { (position, weight, trying.await) });
        }
        let Some((position, weight, result)) = running.next().await else { break };
        load -= weight;
        results.push((position, result));
    }
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    #[tokio::test]
    async fn it_fills_the_room_and_no_more() {
        let load = Cell::new(0);
        let most = Cell::new(0);
        let try_point = async |weight: usize| {
            load.update(|load| load + weight);
            most.update(|most| load.get().max(most));
            tokio::task::yield_now().await;
            load.update(|load| load - weight);
            weight
        };
        assert_eq!(
            super::scan(vec![1, 2, 3, 1], 3, |weight| *weight, try_point).await,
            [1, 2, 3, 1]
        );
        assert_eq!(most.get(), 3);
    }
}
